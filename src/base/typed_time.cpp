#include "base/typed_time.hpp"

#include <algorithm>
#include <array>
#include <span>

#include <gpufacts/error.hpp>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/written_time.hpp"

namespace gpufacts {
namespace {

/// Another machine's clock, or a time that was rounded up, may be this far ahead.
constexpr std::chrono::seconds clock_tolerance{5};

constexpr std::array clock_patterns{"%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%I %p"};
constexpr std::array date_patterns{
    "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M",    "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M",       "%Y-%m-%d",
    "%Y%m%dT%H%M%S",     "%Y/%m/%d %H:%M:%S", "%Y/%m/%d %H:%M",    "%a %b %d %H:%M:%S %Y", "%b %d %H:%M:%S %Y"};

std::optional<double> seconds_in_unit(std::string_view unit) {
  constexpr std::array<std::pair<std::string_view, double>, 5> units{{{"s sec secs second seconds", 1},
                                                                      {"m min mins minute minutes", 60},
                                                                      {"h hr hrs hour hours", 3600},
                                                                      {"d day days", 86400},
                                                                      {"w week weeks", 604800}}};
  for (const auto& [names, seconds] : units) {
    if (!unit.empty() && contains_word(names, unit)) return seconds;
  }
  return std::nullopt;
}

std::optional<double> seconds_in(std::string_view text) {
  const auto take = [&](std::string_view characters) {
    const std::string_view word = text.substr(0, text.find_first_not_of(characters));
    text = trim(text.substr(word.size()));
    return word;
  };
  std::optional<double> total;
  while (!text.empty()) {
    const std::optional<double> count = parse_real(take("0123456789."));
    const std::optional<double> unit = seconds_in_unit(take("abcdefghijklmnopqrstuvwxyz"));
    if (!count || !unit) return std::nullopt;
    total = total.value_or(0) + *count * *unit;
  }
  return total;
}

/// Of "2h", "1h 30m ago" or "-7 days".
std::optional<double> seconds_ago(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  if (text.ends_with(" ago")) text.remove_suffix(4);
  return seconds_in(text);
}

std::optional<WrittenTime> whole_time(std::string_view text, std::span<const char* const> patterns,
                                      const std::tm& day = {}) {
  for (const char* pattern : patterns) {
    const std::optional<WrittenTime> time = time_at_start(text, pattern, day);
    if (time && time->length == text.size()) return time;
  }
  return std::nullopt;
}

std::optional<WrittenTime> written_time(std::string_view text, WallTime now) {
  for (const auto& [word, days] : {std::pair{std::string_view("today"), 0}, {"yesterday", -1}}) {
    if (!lower(text).starts_with(word)) continue;
    std::string_view clock = trim(text.substr(word.size()));
    if (clock.starts_with("at ")) clock.remove_prefix(3);
    return whole_time(clock.empty() ? "0:00" : clock, clock_patterns, local_day(now, days));
  }
  // A time of day is the last one that has passed. In another zone, that may be on our tomorrow.
  for (const int days : {1, 0, -1}) {
    const std::optional<WrittenTime> time = whole_time(text, clock_patterns, local_day(now, days));
    if (!time) break;
    const std::vector<WallTime> moments = time->moments();
    if (days == -1 || (moments.empty() ? days == 0 : moments.front() <= now + clock_tolerance)) return time;
  }
  std::optional<WrittenTime> time = whole_time(text, date_patterns);
  if (!time) time = yearless_time_at_start(text, now);
  const bool has_whole_year = time && time->length == text.size() && time->parts.tm_year >= 0;
  return has_whole_year ? time : std::nullopt;
}

std::string_view why_unreadable(std::string_view text) {
  if (parse_real(text)) return "is ambiguous: give it a unit, as in 7d, or minutes, as in 07:00";
  const auto count = [&](char separator) { return std::ranges::count(text, separator); };
  if (count('/') > 0 || count('.') == 2 || count('-') == 2) return "is ambiguous or no date: write it as 2026-03-04";
  return "is no time: write one such as 03:12, \"yesterday 18:00\", \"2h ago\", 7d or 2026-03-04T18:00";
}

}  // namespace

std::optional<double> parse_duration(std::string_view typed) { return seconds_in(lower(trim(typed))); }

WallTime parse_typed_time(std::string_view typed, WallTime now) {
  const auto refusal = [&](std::string_view why) {
    return Error(ErrorCode::bad_input, formatted("\"{}\" {}", typed, why));
  };
  const std::string_view text = trim(typed);
  if (lower(text) == "now") return now;
  if (const auto epoch = text.starts_with('@') ? parse_integer(text.substr(1)) : std::nullopt) {
    if (*epoch > WallTime::clock::to_time_t(now + clock_tolerance)) throw refusal("is in the future");
    return WallTime::clock::from_time_t(std::max<std::int64_t>(*epoch, 0));
  }
  if (const std::optional<double> seconds = seconds_ago(lower(text))) {
    if (contains(text, "M") && !contains(lower(text), "min")) throw refusal("is ambiguous: write minutes as min");
    const std::chrono::duration<double> ago(*seconds);
    return ago < now.time_since_epoch() ? now - std::chrono::duration_cast<WallTime::duration>(ago) : WallTime();
  }
  const std::optional<WrittenTime> time = written_time(text, now);
  if (!time) throw refusal(why_unreadable(text));
  std::vector<WallTime> moments = time->moments();
  if (moments.empty()) throw refusal("is no real date, or a time that the clocks skipped");
  std::erase_if(moments, [&](WallTime moment) { return moment > now + clock_tolerance; });
  if (moments.empty()) throw refusal("is in the future");
  if (moments.size() > 1) {
    throw refusal(formatted("is ambiguous, as the clocks went back then: write {} or {}", utc_seconds(moments[0]),
                            utc_seconds(moments[1])));
  }
  return moments.front();
}

}  // namespace gpufacts
