#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace gpufacts {

using WallTime = std::chrono::system_clock::time_point;

/// ISO 8601, to the millisecond: 2026-01-31T09:51:13.997Z.
std::string utc_timestamp(WallTime time);
std::optional<WallTime> parse_utc_timestamp(const std::string& text);
/// In the local zone, as nvidia-smi writes it: 2026/01/31 09:51:13.997.
std::string local_timestamp(WallTime time);

/// Seconds on a clock that never steps.
inline double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace gpufacts
