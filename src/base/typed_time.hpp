#pragma once

#include <string_view>

#include "base/time.hpp"

namespace gpufacts {

/// A past moment as people type it: "03:12", "yesterday 18:00", "2h ago", "7d" or ISO 8601, by default in the local
/// zone. Throws a bad_input Error on one that is ambiguous, impossible or still to come.
WallTime parse_typed_time(std::string_view typed, WallTime now);
/// The seconds in "15min" or "1h 30m".
std::optional<double> parse_duration(std::string_view typed);

}  // namespace gpufacts
