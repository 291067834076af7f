#pragma once

#include "model/run.hpp"

namespace gpufacts {

/// The results of one job's parts, such as its ranks, as one. There must be at least one. A GPU that several have seen
/// counts once, and one whose index is taken by another host's gets a new one. Times still count from each part's
/// start.
Run merged_runs(std::vector<Run> parts);

/// Whether both are the very same run.
bool is_same_run(const Run& one, const Run& other);

}  // namespace gpufacts
