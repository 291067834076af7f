#pragma once

#include <ctime>
#include <string_view>
#include <vector>

#include "base/time.hpp"

namespace gpufacts {

/// A date and a time of day as someone wrote them.
struct WrittenTime {
  std::tm parts{};
  std::chrono::milliseconds fraction{};
  /// Without it, the time is local.
  std::optional<std::chrono::seconds> utc_offset{};
  std::size_t length = 0;  ///< Of the text that it took.

  /// One as a rule. None for a date or a local time that does not exist, and two for one that the clocks repeat.
  [[nodiscard]] std::vector<WallTime> moments() const;
  [[nodiscard]] std::optional<WallTime> first_moment() const;
};

/// Reads a pattern of strptime, then any fraction and zone. What the pattern lacks is taken from the day.
std::optional<WrittenTime> time_at_start(std::string_view text, const char* pattern, const std::tm& day = {});
/// Reads syslog's "Mar  3 11:20:30", as the last such time up to the latest.
std::optional<WrittenTime> yearless_time_at_start(std::string_view text, WallTime latest);
/// ISO 8601, as a snapshot has it. One that came from nvidia-smi has no zone, and is local.
std::optional<WallTime> moment_of_timestamp(std::string_view timestamp);
/// Its midnight, so many days later.
std::tm local_day(WallTime time, int days_later = 0);

}  // namespace gpufacts
