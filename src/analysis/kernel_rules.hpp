#pragma once

#include "analysis/case.hpp"

namespace gpufacts {

/// What a traced GPU's kernels and copies say could be faster.
std::vector<Finding> findings_of_kernels(const Case& subject);

/// For a traced GPU: whether fast products take most of its time.
std::optional<Finding> verdict_of_kernels(const Case& subject);

/// Adds the kernels behind a finding that was made from the GPU's readings.
void name_kernels(Finding& finding, const GpuProfile& profile);

}  // namespace gpufacts
