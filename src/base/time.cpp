#include "base/time.hpp"

#include <algorithm>
#include <array>
#include <ctime>

#include "base/calendar.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

std::string with_milliseconds(WallTime time, const char* pattern, bool (*break_down)(time_t, tm&)) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  const time_t seconds = whole.time_since_epoch().count();
  tm parts{};
  break_down(seconds, parts);
  std::array<char, 64> text{};
  std::strftime(text.data(), text.size(), pattern, &parts);
  return formatted("{}.{:03}", text.data(),
                   std::chrono::duration_cast<std::chrono::milliseconds>(time - whole).count());
}

}  // namespace

std::string utc_timestamp(WallTime time) { return with_milliseconds(time, "%Y-%m-%dT%H:%M:%S", to_utc_parts) + "Z"; }

std::string utc_seconds(WallTime time) { return formatted("{}Z", split(utc_timestamp(time), '.')[0]); }

std::string local_timestamp(WallTime time) { return with_milliseconds(time, "%Y/%m/%d %H:%M:%S", to_local_parts); }

std::string local_date_and_time(WallTime time) {
  return std::string(split(with_milliseconds(time, "%Y-%m-%d %H:%M:%S", to_local_parts), '.')[0]);
}

std::string local_time_of_day(WallTime time) {
  return std::string(split(with_milliseconds(time, "%H:%M:%S", to_local_parts), '.')[0]);
}

std::optional<WallTime> parse_utc_timestamp(const std::string& text) {
  tm parts{};
  const char* end = read_time(text.c_str(), "%Y-%m-%dT%H:%M:%S", parts);
  const std::string_view rest = end != nullptr ? end : "";
  const bool fits_the_clock = parts.tm_year >= 70 && parts.tm_year < 300;
  if (rest.size() != 5 || rest.front() != '.' || rest.back() != 'Z' || !fits_the_clock) return std::nullopt;
  const auto milliseconds = parse_integer(rest.substr(1, 3));
  if (!milliseconds) return std::nullopt;
  return std::chrono::system_clock::from_time_t(utc_seconds_of(parts)) + std::chrono::milliseconds(*milliseconds);
}

std::string short_duration(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::clamp(seconds, 0.0, 1e12));
  if (whole < 60) return formatted("{}s", whole);
  if (whole < 3600) return formatted("{}m", whole / 60);
  if (whole < 86400) return formatted("{}h{:02}m", whole / 3600, whole / 60 % 60);
  return formatted("{}d{:02}h", whole / 86400, whole / 3600 % 24);
}

}  // namespace gpufacts
