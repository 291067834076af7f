#include "formats/kernel_log_file.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/written_time.hpp"
#include "collect/log_events.hpp"
#include "formats/bug_report_file.hpp"
#include "formats/line_prefix.hpp"
#include "formats/saved_text.hpp"

namespace gpufacts {
namespace {

std::optional<WrittenTime> time_starting(std::string_view text, WallTime now) {
  for (const char* pattern : {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%b %d %H:%M:%S %Y"}) {
    const std::optional<WrittenTime> time = time_at_start(text, pattern);
    if (time && !time->moments().empty()) return time;
  }
  // Another zone may be a day ahead of ours.
  return yearless_time_at_start(text, now + std::chrono::days(1));
}

std::optional<double> seconds_after_boot(std::string_view prefix) {
  const std::size_t opening = prefix.find('[');
  if (opening == std::string_view::npos) return seconds_in_kmsg_head(prefix);
  const std::string_view number = trim(split(prefix.substr(opening + 1), ']')[0]);
  // `dmesg -H` gives the time since the line before.
  return number.starts_with('+') || !contains(number, ".") ? std::nullopt : parse_real(number);
}

void read_saved_time(std::string_view prefix, LogEvent& event, WallTime now) {
  constexpr std::size_t longest_prefix = 120;
  prefix = prefix.substr(0, longest_prefix);
  for (std::size_t at = 0; at < prefix.size(); ++at) {
    const bool starts_a_word = prefix[at] != ' ' && (at == 0 || prefix[at - 1] == ' ' || prefix[at - 1] == '[');
    const std::optional<WrittenTime> time = starts_a_word ? time_starting(prefix.substr(at), now) : std::nullopt;
    const std::vector<WallTime> moments = time ? time->moments() : std::vector<WallTime>();
    if (moments.empty()) continue;
    // Of two, the later, so that --since drops no line in doubt.
    event.time = moments.back();
    event.when = formatted("at {}", prefix.substr(at, time->length));
    return;
  }
  if (const auto seconds = seconds_after_boot(prefix)) event.when = formatted("{:.0f} s after boot", *seconds);
}

// Only so that another program's log, which has no Xid either, does not pass.
bool is_a_kernel_line(std::string_view line) {
  line = trim(line);
  if (contains(line, "kernel: ") || contains(line, "NVRM: ") || line.starts_with("kern ")) return true;
  if (line.starts_with('<')) line.remove_prefix(line.find('>') + 1);
  constexpr std::size_t length_of_iso_time = std::string_view("2026-01-31T09:51:13,997000+00:00").size();
  const std::optional<WrittenTime> iso_time = time_at_start(line, "%Y-%m-%dT%H:%M:%S");
  if (iso_time) return iso_time->length == length_of_iso_time && contains(line.substr(0, iso_time->length), ",");
  if (!line.starts_with('[')) return seconds_in_kmsg_head(line).has_value();
  return time_at_start(line, "[%a %b %d %H:%M:%S %Y] ") || time_at_start(line, "[%b%d %H:%M] ") ||
         (seconds_after_boot(line) && contains(line, "] "));
}

// `journalctl -r` writes the newest first, and rotated logs may be joined in any order.
void put_in_order(std::vector<LogEvent>& events) {
  if (events.empty() || !std::ranges::all_of(events, [](const LogEvent& one) { return one.time.has_value(); })) return;
  if (events.front().time > events.back().time) std::ranges::reverse(events);
  std::ranges::stable_sort(events, {}, &LogEvent::time);
}

}  // namespace

std::vector<LogEvent> saved_events_in(std::string_view log, WallTime now) {
  std::vector<LogEvent> events =
      events_in(log, [&](std::string_view prefix, LogEvent& event) { read_saved_time(prefix, event, now); });
  put_in_order(events);
  return events;
}

KernelLog parse_kernel_log(std::string bytes, WallTime now) {
  // `dmesg` colours the word before a message's first colon.
  std::string text = without_escapes(with_plain_spaces(decode_saved_text(std::move(bytes))));
  std::ranges::replace(text, '\r', '\n');
  if (const auto marker = bug_report_marker_in(text)) {
    const Reading<KernelLog> log = kernel_log_in_bug_report(without_line_prefixes(std::move(text), *marker), now);
    if (!log) throw Error(ErrorCode::bad_input, "this bug report has no kernel log in it");
    return *log;
  }
  std::vector<LogEvent> events = saved_events_in(text, now);
  if (events.empty() && std::ranges::none_of(split(text, '\n'), is_a_kernel_line)) {
    throw Error(ErrorCode::bad_input,
                formatted("it {}. `sudo dmesg -T` and `sudo journalctl -k` write one",
                          trim(text).empty() ? "is empty, and so no kernel log" : "holds no line of a kernel log"));
  }
  return {.events = std::move(events), .is_saved = true};
}

}  // namespace gpufacts
