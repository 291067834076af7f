#pragma once

#include "model/run.hpp"

namespace gpufacts {

/// Makes the findings that compare ranks, in place of any earlier ones, and drops those that they show to be wrong.
/// A job that was merged from parts, or redacted, needs it again.
void judge_ranks(const Run& run, std::vector<Finding>& findings);

}  // namespace gpufacts
