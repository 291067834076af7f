#pragma once

#include <algorithm>
#include <chrono>
#include <limits>
#include <optional>
#include <string>

namespace gpufacts {

using WallTime = std::chrono::system_clock::time_point;
using Deadline = std::chrono::steady_clock::time_point;

/// ISO 8601, to the millisecond: 2026-01-31T09:51:13.997Z.
std::string utc_timestamp(WallTime time);
/// The same to the second.
std::string utc_seconds(WallTime time);
std::optional<WallTime> parse_utc_timestamp(const std::string& text);
/// In the local zone, as nvidia-smi writes it: 2026/01/31 09:51:13.997.
std::string local_timestamp(WallTime time);
/// As --since takes it: 2026-01-31 09:51:13.
std::string local_date_and_time(WallTime time);
/// 09:51:13
std::string local_time_of_day(WallTime time);
/// "45s", "12m", "2h05m" or "3d04h"
std::string short_duration(double seconds);

/// To the millisecond, as a timestamp holds it.
inline WallTime wall_time() { return std::chrono::floor<std::chrono::milliseconds>(WallTime::clock::now()); }

/// Seconds on a clock that never steps.
inline double steady_seconds() {
  return std::chrono::duration<double>(Deadline::clock::now().time_since_epoch()).count();
}

/// In steady seconds, for what is not planned at all.
inline constexpr double never = std::numeric_limits<double>::infinity();

/// Not the clock's maximum: before glibc 2.30 a wait adds it to the wall clock, which would overflow and never wait.
inline constexpr Deadline no_deadline{std::chrono::years(100)};

inline Deadline deadline_at(double steady_time) {
  if (std::chrono::duration<double>(steady_time) >= no_deadline.time_since_epoch()) return no_deadline;
  return Deadline(std::chrono::ceil<Deadline::duration>(std::chrono::duration<double>(steady_time)));
}

inline Deadline deadline_in(double seconds) { return deadline_at(steady_seconds() + seconds); }

/// As poll takes it.
inline int milliseconds_until(Deadline deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Deadline::clock::now()).count();
  return static_cast<int>(std::clamp<std::int64_t>(left, 0, std::numeric_limits<int>::max()));
}

}  // namespace gpufacts
