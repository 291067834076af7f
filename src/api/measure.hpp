#pragma once

#include <gpufacts/measure.hpp>

#include "analysis/health/check.hpp"
#include "bench/suite.hpp"

// What the C++ and the C interface of `check` and `bench` share.
namespace gpufacts {

std::vector<health::Check> checks_for(const CheckOptions& options);
bench::SuiteResults suite_for(const BenchOptions& options);

}  // namespace gpufacts
