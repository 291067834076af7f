#pragma once

#include "history/usage_report.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

Page usage_view(const history::UsageReport& report, int columns);
std::string usage_csv(const history::UsageReport& report);

}  // namespace gpufacts
