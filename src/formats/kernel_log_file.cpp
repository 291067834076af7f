#include "formats/kernel_log_file.hpp"

#include <algorithm>
#include <gpufacts/error.hpp>
#include <map>

#include "analysis/health/rules.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/written_time.hpp"
#include "formats/line_prefix.hpp"
#include "formats/pasted_lines.hpp"

namespace gpufacts {
namespace {

constexpr std::size_t longest_prefix = 120;
/// Up to this many, each line is an event of its own.
constexpr std::size_t most_single_events = 4096;
constexpr std::size_t most_different_events = 65536;
/// Another zone may be this far ahead of ours.
constexpr std::chrono::days most_zone_difference{1};

std::optional<WrittenTime> time_starting(std::string_view text, WallTime now) {
  for (const char* pattern : {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%b %d %H:%M:%S %Y"}) {
    const std::optional<WrittenTime> time = time_at_start(text, pattern);
    if (time && !time->moments().empty()) return time;
  }
  return yearless_time_at_start(text, now + most_zone_difference);
}

std::optional<double> seconds_after_boot(std::string_view prefix) {
  const std::size_t opening = prefix.find('[');
  if (opening == std::string_view::npos) return seconds_in_kmsg_head(prefix);
  const std::string_view number = trim(split(prefix.substr(opening + 1), ']')[0]);
  // `dmesg -H` gives the time since the line before.
  return number.starts_with('+') || !contains(number, ".") ? std::nullopt : parse_real(number);
}

/// The length of the prefix up to the end of its time; 0 where it has none.
std::size_t read_saved_time(std::string_view prefix, LogEvent& event, WallTime now) {
  for (std::size_t at = 0; prefix.find(':', at) != std::string_view::npos; ++at) {
    // grep puts a file's name right before it.
    const bool starts_a_word = prefix[at] != ' ' && (at == 0 || contains(" [:-", prefix.substr(at - 1, 1)));
    const std::optional<WrittenTime> time = starts_a_word ? time_starting(prefix.substr(at), now) : std::nullopt;
    const std::vector<WallTime> moments = time ? time->moments() : std::vector<WallTime>();
    if (moments.empty()) continue;
    // Of two, the later, so that --since drops no line in doubt.
    event.time = moments.back();
    event.when = formatted("at {}", prefix.substr(at, time->length));
    return at + time->length;
  }
  if (const auto seconds = seconds_after_boot(prefix)) event.when = formatted("{:.0f} s after boot", *seconds);
  return 0;
}

// Syslog names the host before "kernel:", and pdsh or srun before all else.
std::string_view host_in(std::string_view prefix) {
  std::string_view host;
  const std::string_view first = take_word(prefix);
  const bool has_a_label = first.size() > 1 && first.ends_with(':') && first != "kernel:" && !trim(prefix).empty();
  if (has_a_label && !is_part_of_a_time(first, "")) host = first.substr(0, first.size() - 1);
  for (std::string_view last = first, word = take_word(prefix); !word.empty(); word = take_word(prefix)) {
    if (word == "kernel:" && !last.ends_with(':') && !is_part_of_a_time(last, "")) host = last;
    // Some daemons put the facility between the two.
    if (!word.starts_with("kern.")) last = word;
  }
  // It is what a machine is called until it has been told its name.
  return host.starts_with("localhost") ? "" : host;
}

// What grep found in several files of dmesg may be of any hosts or boots, in any order.
std::string file_in(std::string_view prefix) {
  const std::string_view word = take_word(prefix);
  const std::string_view name = word.substr(0, word.find(':'));
  const bool is_a_file = name.size() + 1 < word.size() && !contains(name, "[") && !is_part_of_a_time(name, "") &&
                         (name.find_first_of("/.") != nowhere || contains(name, "dmesg"));
  return is_a_file && !contains(prefix, "kernel:") ? formatted("\"{}\"", name) : "";
}

bool has_a_return_inside(std::string_view line) { return contains(trim(line), "\r"); }

bool most_first_lines(std::string_view text, const auto& test) {
  constexpr std::size_t enough = 65536;
  const std::vector<std::string_view> lines = split(trim(text.substr(0, enough)), '\n');
  return 2 * std::ranges::count_if(lines, test) > std::ssize(lines);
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

// `journalctl -r` writes the newest first.
bool runs_backwards(const std::vector<LogEvent>& events) {
  std::ptrdiff_t steps_back = 0;
  // The step after a first line that is a boot may be the clock's.
  for (std::size_t i = !events.empty() && events.front().kind == LogEvent::Kind::boot ? 2 : 1; i < events.size(); ++i) {
    const auto [before, now] = std::tie(events[i - 1].time, events[i].time);
    if (before && now) steps_back += (*now < *before ? 1 : 0) - (*now > *before ? 1 : 0);
  }
  return steps_back > 0;
}

// Where the hardware's clock runs in local time, a boot's first lines are hours ahead until the clock is set. They
// would then seem to come after that boot's errors, and to clear them.
void undo_steps_of_the_clock(std::vector<LogEvent>& events) {
  constexpr std::chrono::minutes longest_start{10};
  for (auto boot = events.begin(); boot != events.end(); ++boot) {
    if (boot->kind != LogEvent::Kind::boot || !boot->time) continue;
    const WallTime start = *boot->time;
    const auto is_past_the_start = [&](const LogEvent& event) {
      return event.host != boot->host || event.kind == LogEvent::Kind::boot || event.time < start ||
             event.time > start + longest_start;
    };
    const auto next = std::find_if(boot + 1, events.end(), is_past_the_start);
    if (next == events.end() || next->host != boot->host || next->kind == LogEvent::Kind::boot) continue;
    if (next->time >= start || next->time < start - most_zone_difference) continue;
    std::for_each(boot, next, [&](LogEvent& event) { event.time = next->time; });
  }
}

// Rotated logs may be joined in any order.
void put_in_order(std::vector<LogEvent>& events) {
  if (runs_backwards(events)) std::ranges::reverse(events);
  undo_steps_of_the_clock(events);
  sort_by_time(events);
}

WallTime a_year_before(WallTime time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  return std::chrono::sys_days(std::chrono::year_month_day(day) - std::chrono::years(1)) + (time - day);
}

/// The one that stands for both is the later, with a process if either names one.
void merge_into(LogEvent& kept, LogEvent other) {
  if (kept.time && other.time > kept.time) std::swap(kept, other);
  kept.count += other.count;
  if (kept.pid.empty()) std::tie(kept.pid, kept.process_name) = std::tie(other.pid, other.process_name);
}

}  // namespace

void sort_by_time(std::vector<LogEvent>& events) {
  std::vector<std::pair<WallTime, std::size_t>> order;
  order.reserve(events.size());
  for (const LogEvent& event : events)
    order.emplace_back(event.time.value_or(order.empty() ? WallTime::min() : order.back().first), order.size());
  std::ranges::sort(order);
  std::vector<LogEvent> sorted;
  sorted.reserve(events.size());
  for (const auto& [time, place] : order) sorted.push_back(std::move(events[place]));
  events = std::move(sorted);
}

void fold(std::vector<LogEvent>& events, std::optional<WallTime> since) {
  // A verdict depends only on whether an error's last line comes before the last boot or recovery.
  std::map<std::tuple<LogEvent::Kind, std::optional<PciAddress>, std::string, std::string, bool>, std::size_t> places;
  std::vector<LogEvent> last_first;
  for (auto event = events.rbegin(); event != events.rend(); ++event) {
    const auto [place, is_new] = places.try_emplace(
        {event->kind, event->address, event->host, health::gist_of(*event), event->time < since}, last_first.size());
    if (is_new) {
      last_first.push_back(std::move(*event));
    } else {
      merge_into(last_first[place->second], std::move(*event));
    }
  }
  events.assign(std::make_move_iterator(last_first.rbegin()), std::make_move_iterator(last_first.rend()));
}

SavedLogReader::SavedLogReader(const LogTimes& times)
    : times_(times),
      unwrapper_([this](std::string_view line) { add_line(line); }),
      lines_([this](std::string_view prefix, LogEvent& event) { read_prefix(prefix, event); },
             [this](LogEvent event) { keep(std::move(event)); }),
      most_before_folding_(most_single_events),
      storm_([this](std::string_view prefix) { return is_before_since(prefix); }) {}

void SavedLogReader::add(std::string_view lines) {
  const std::vector<std::string_view> all =
      split(lines.ends_with('\n') ? lines.substr(0, lines.size() - 1) : lines, '\n');
  const bool may_count = !contains(lines, "\r") || std::ranges::none_of(all, has_a_return_inside);
  for (std::size_t i = 0; i < all.size(); ++i) {
    // Only the next line shows that this one was not wrapped.
    const bool is_whole = may_count && has_folded_ && i + 1 < all.size() && contains(all[i + 1], "NVRM: ");
    if (is_whole && storm_.add(all[i])) continue;
    finish_storm();
    unwrap(all[i]);
  }
}

void SavedLogReader::unwrap(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  for (std::size_t end = line.find('\r'); end != nowhere; end = line.find('\r')) {
    unwrapper_.add(line.substr(0, end));
    line.remove_prefix(end + 1);
  }
  unwrapper_.add(line);
}

void SavedLogReader::finish_storm() {
  storm_.finish([this](std::string_view line, std::size_t count) {
    unwrapper_.finish();
    lines_of_next_event_ = count;
    add_line(line);
    lines_of_next_event_ = 1;
  });
}

void SavedLogReader::add_line(std::string_view line) {
  const std::optional<Prompt> prompt = prompt_in(line);
  if (prompt && !prompt->host.empty()) host_of_the_prompt_ = valid_utf8(prompt->host);
  lines_.add(line);
}

void SavedLogReader::read_prefix(std::string_view prefix, LogEvent& event) {
  prefix = prefix.substr(0, longest_prefix);
  event.host = valid_utf8(host_in(prefix));
  if (event.host.empty()) event.host = valid_utf8(file_in(prefix));
  if (event.host.empty() && !contains(prefix, "kernel:")) event.host = host_of_the_prompt_;
  read_time_in(prefix, event);
}

bool SavedLogReader::is_before_since(std::string_view prefix) {
  if (!times_.since) return false;
  LogEvent event;
  read_time_in(prefix.substr(0, longest_prefix), event);
  return event.time < times_.since;
}

void SavedLogReader::read_time_in(std::string_view prefix, LogEvent& event) {
  if (!last_prefix_to_its_time_.empty() && prefix.starts_with(last_prefix_to_its_time_)) {
    std::tie(event.time, event.when) = std::tie(last_time_, last_when_);
    return;
  }
  const std::size_t length = read_saved_time(prefix, event, times_.now);
  // With the character that ends the time.
  last_prefix_to_its_time_ = prefix.substr(0, length == 0 ? 0 : length + 1);
  std::tie(last_time_, last_when_) = std::tie(event.time, event.when);
}

void SavedLogReader::keep(LogEvent event) {
  event.count = lines_of_next_event_;
  events_.push_back(std::move(event));
  if (events_.size() < most_before_folding_) return;
  has_folded_ = true;
  // Folding keeps the latest time of a boot, so its time must be right by then.
  undo_steps_of_the_clock(events_);
  fold(events_, times_.since);
  if (events_.size() > most_different_events)
    throw Error(ErrorCode::bad_input,
                formatted("it has more than {} different errors; split it by host", most_different_events));
  most_before_folding_ = std::max(most_single_events, 2 * events_.size());
}

std::vector<LogEvent> SavedLogReader::take_events(std::optional<WallTime> latest) {
  unwrapper_.finish();
  for (LogEvent& event : events_) {
    if (latest && event.time > *latest + most_zone_difference) event.time = a_year_before(*event.time);
  }
  put_in_order(events_);
  return std::move(events_);
}

bool has_a_kernel_line(std::string_view text) { return std::ranges::any_of(split(text, '\n'), is_a_kernel_line); }

bool is_a_kernel_log(std::string_view text) {
  if (contains(text, "NVRM: ") || contains(text, "NVRM:\n") || contains(text, ": SXid (")) return true;
  return contains(text, " kernel: Linux version ") || most_first_lines(text, is_a_kernel_line) ||
         (contains(text, " kernel: ") && is_a_dated_log(text));
}

bool is_a_dated_log(std::string_view text) {
  const WallTime now = wall_time();
  return most_first_lines(text, [&](std::string_view line) { return time_starting(line, now).has_value(); });
}

}  // namespace gpufacts
