#pragma once

#include "model/run.hpp"

namespace gpufacts {

/// Of the GPUs that are not left out, the most pressing first.
std::vector<Finding> findings_in(const Run& run);

/// For a job that was merged from parts, or redacted: makes again the findings that compare its ranks.
void judge_ranks_again(Run& run);

}  // namespace gpufacts
