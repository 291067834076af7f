#pragma once

#include "analysis/case.hpp"

namespace gpufacts {

/// What a GPU's own readings tell of its kernels and its clock.
std::vector<Finding> findings_of_work(const Case& subject);

/// What they tell less exactly than a trace does: products in FP32, and copies.
std::vector<Finding> findings_without_a_trace(const Case& subject);

/// How well a busy GPU's tensor cores are used.
std::optional<Finding> verdict_of_readings(const Case& subject);

}  // namespace gpufacts
