#pragma once

#include "analysis/health/check.hpp"
#include "model/load_test.hpp"

namespace gpufacts {

/// The label says that the machine is a recording, if it is.
std::string check_report(const std::vector<health::Check>& checks, const Snapshot& snapshot,
                         const bench::LoadTest& load, const std::string& label);

}  // namespace gpufacts
