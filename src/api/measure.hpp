#pragma once

#include <gpufacts/measure.hpp>

#include "api/examine.hpp"
#include "bench/suite.hpp"

// What the C++ and the C interface of `check` and `bench` share.
namespace gpufacts {

health::Examination examination_for(const CheckOptions& options);
bench::SuiteResults suite_for(const BenchOptions& options);

}  // namespace gpufacts
