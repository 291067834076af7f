#pragma once

#include "formats/json.hpp"
#include "history/usage.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

Page usage_view(const history::UsageReport& report, int columns);
/// In hours, GiB and kWh, with a row for the time that was not recorded.
std::string usage_csv(const history::UsageReport& report);
Json usage_json(const history::UsageReport& report);

}  // namespace gpufacts
