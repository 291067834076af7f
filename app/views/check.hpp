#pragma once

#include "analysis/health/check.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

/// "PASS: 17 passed, 6 could not be checked"
std::string check_headline(const std::vector<health::Check>& checks);
/// Failures and warnings with what to do, what could not be checked, and the verdict. The load test's passes are its
/// figures, and always shown.
Page check_view(const std::vector<health::Check>& checks, bool shows_every_pass, int columns);

}  // namespace gpufacts
