#pragma once

#include "formats/json_object.hpp"
#include "history/usage_report.hpp"

namespace gpufacts::history {

JsonObject to_json(const UsageReport& report);
/// Of one host, which gets this name. A figure that covered too little time to be printed counts as not measured.
UsageReport usage_from_json(const Json& document, UsageKey by, const std::string& host);

}  // namespace gpufacts::history
