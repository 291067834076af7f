#include "base/written_time.hpp"

#include "base/calendar.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

// Counted from 1900. The clock holds no more.
constexpr int first_year = 70;
constexpr int last_year = 300;

bool read_alike(const std::tm& one, const std::tm& other) {
  return one.tm_mday == other.tm_mday && one.tm_hour == other.tm_hour && one.tm_min == other.tm_min;
}

const char* read_fraction(const char* text, WrittenTime& time) {
  const std::string_view rest = text;
  if (!rest.starts_with('.') && !rest.starts_with(',')) return text;
  const std::string_view digits = rest.substr(1, rest.find_first_not_of("0123456789", 1) - 1);
  if (digits.empty()) return text;
  time.fraction = std::chrono::milliseconds(*parse_integer((std::string(digits) + "00").substr(0, 3)));
  return text + 1 + digits.size();
}

const char* read_zone(const char* text, WrittenTime& time) {
  std::chrono::seconds offset{};
  const char* end = read_utc_offset(text, offset);
  for (const char* name : {" UTC", " GMT"}) {
    if (std::tm unused{}; end == nullptr) end = read_time(text, name, unused);
  }
  if (end != nullptr) time.utc_offset = offset;
  return end != nullptr ? end : text;
}

std::time_t zone_offset_at(std::time_t seconds) {
  std::tm local{};
  return to_local_parts(seconds, local) ? utc_seconds_of(local) - seconds : 0;
}

}  // namespace

std::vector<WallTime> WrittenTime::moments() const {
  std::vector<WallTime> found;
  if (parts.tm_year < first_year || parts.tm_year > last_year) return found;
  std::tm settled = parts;
  const std::time_t as_utc = utc_seconds_of(settled);
  // mktime would look at the zone's file each time.
  const std::time_t nearest =
      as_utc - (utc_offset ? utc_offset->count() : zone_offset_at(as_utc - zone_offset_at(as_utc)));
  const auto add = [&](std::time_t seconds) { found.push_back(WallTime::clock::from_time_t(seconds) + fraction); };
  if (utc_offset && read_alike(settled, parts)) add(nearest);
  if (utc_offset) return found;
  // Where the clocks go back, another moment reads the same.
  for (const int minutes : {-60, -30, 0, 30, 60}) {
    const std::time_t seconds = nearest + std::time_t{60} * minutes;
    if (to_local_parts(seconds, settled) && read_alike(settled, parts)) add(seconds);
  }
  return found;
}

std::optional<WallTime> WrittenTime::first_moment() const {
  const std::vector<WallTime> all = moments();
  return all.empty() ? std::nullopt : std::optional(all.front());
}

std::optional<WrittenTime> time_at_start(std::string_view text, const char* pattern, const std::tm& day) {
  constexpr std::size_t longest = 64;
  const std::string start(text.substr(0, longest));
  WrittenTime time{.parts = day};
  const char* end = read_time(start.c_str(), pattern, time.parts);
  if (end == nullptr) return std::nullopt;
  time.length = static_cast<std::size_t>(read_zone(read_fraction(end, time), time) - start.c_str());
  return time;
}

std::optional<WrittenTime> yearless_time_at_start(std::string_view text, WallTime latest) {
  std::optional<WrittenTime> time = time_at_start(text, "%b %d %H:%M:%S", local_day(latest));
  if (time && (time->moments().empty() || time->moments().front() > latest)) --time->parts.tm_year;
  return time;
}

std::optional<WallTime> moment_of_timestamp(std::string_view timestamp) {
  const std::optional<WrittenTime> time = time_at_start(timestamp, "%Y-%m-%dT%H:%M:%S");
  return time ? time->first_moment() : std::nullopt;
}

std::tm local_day(WallTime time, int days_later) {
  const std::time_t seconds = WallTime::clock::to_time_t(time);
  std::tm day{};
  to_local_parts(seconds, day);
  day.tm_mday += days_later;
  day.tm_hour = day.tm_min = day.tm_sec = 0;
  utc_seconds_of(day);  // to carry over into the month
  return day;
}

}  // namespace gpufacts
