#include "formats/bug_report_logs.hpp"

#include <algorithm>

#include "analysis/health/rules.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

using Kind = LogEvent::Kind;
using LogEvents = std::vector<LogEvent>;

constexpr std::size_t most_logs = 16;

/// Tells which lines of two logs are the same. Those of a folded storm can only be told by what they mean.
class Matcher {
 public:
  explicit Matcher(bool is_folded) : is_folded_(is_folded) {}

  /// Those of `events` that are left when each of `known` has taken away the last of its like.
  [[nodiscard]] LogEvents beyond(LogEvents events, const LogEvents& known) const {
    std::map<Key, std::size_t> counts;
    for (const LogEvent& event : known) counts[key_of(event)] += event.count;
    for (auto event = events.rbegin(); event != events.rend(); ++event) {
      std::size_t& count = counts[key_of(*event)];
      const std::size_t shared = std::min(count, event->count);
      count -= shared;
      event->count -= shared;
    }
    std::erase_if(events, [](const LogEvent& event) { return event.count == 0 || event.kind == Kind::boot; });
    return events;
  }

  /// The new ones go where their times put them, and the others lend theirs to known lines that have none.
  void add(LogEvents& known, const LogEvents& events) const {
    std::map<Key, std::vector<const LogEvent*>> dated;
    for (const LogEvent& event : events) {
      if (event.time) dated[key_of(event)].push_back(&event);
    }
    for (auto event = known.rbegin(); event != known.rend(); ++event) {
      std::vector<const LogEvent*>& likes = dated[key_of(*event)];
      if (likes.empty()) continue;
      if (!event->time) std::tie(event->time, event->when) = std::tie(likes.back()->time, likes.back()->when);
      likes.pop_back();
    }
    std::ranges::move(beyond(events, known), std::back_inserter(known));
    sort_by_time(known);
  }

 private:
  using Key = std::tuple<Kind, int, std::optional<PciAddress>, std::string>;

  [[nodiscard]] Key key_of(const LogEvent& event) const {
    return {event.kind, event.code, event.address,
            is_folded_ ? health::gist_of(event) : event.pid + " " + event.detail};
  }

  bool is_folded_;
};

// A machine that collects others' logs has their lines too.
LogEvents of_this_host(LogEvents events, std::string_view host) {
  return KernelLog{.events = std::move(events)}.of_machine(host).value_or(KernelLog()).events;
}

LogEvents since_the_last_start(const LogEvents& events) {
  const auto is_a_start = [](const LogEvent& event) { return event.kind == Kind::driver_start; };
  const auto last = std::find_if(events.rbegin(), events.rend(), is_a_start);
  return {last == events.rend() ? events.begin() : std::prev(last.base()), events.end()};
}

}  // namespace

void BugReportLogs::add_dmesg(std::string_view lines) {
  has_lines_ = has_lines_ || has_a_kernel_line(lines);
  dmesg_.add(lines);
}

void BugReportLogs::add_scan(std::string_view lines) {
  const auto add_to_the_current = [this](std::string_view part) {
    if (current_ == nullptr || part.empty()) return;
    has_lines_ = has_lines_ || contains(part, "NVRM") || contains(part, "SXid");
    current_->add(part);
  };
  const char* unadded = lines.data();
  for (const std::string_view line : split(lines, '\n')) {
    const std::string_view words = trim(line);
    const bool names_a_log = words.starts_with("journalctl ") || (words.starts_with('/') && contains(words, "/log/"));
    if (!names_a_log || !words.ends_with(':') || scanned_.size() == most_logs) continue;
    add_to_the_current({std::exchange(unadded, line.data() + line.size()), line.data()});
    current_ = &scanned_.try_emplace(std::string(words.substr(0, words.size() - 1)), times_).first->second;
  }
  add_to_the_current({unadded, lines.data() + lines.size()});
}

Reading<KernelLog> BugReportLogs::merged(std::string_view host, std::optional<WallTime> latest) && {
  if (!has_lines_) return Reason::not_in_file;
  const auto is_a_journal = [](const auto& log) { return log.first.starts_with("journalctl -b"); };
  const bool has_a_journal = std::ranges::any_of(scanned_, is_a_journal);
  std::map<std::string, LogEvents> logs{{"dmesg", dmesg_.take_events()}};
  for (auto& [heading, reader] : scanned_) {
    LogEvents events = reader.take_events(latest);
    logs[heading] = heading.starts_with('/') ? of_this_host(std::move(events), host) : std::move(events);
  }
  bool is_folded = false;
  for (auto& [heading, events] : logs) {
    for (LogEvent& event : events) {
      event.host.clear();
      is_folded |= event.count > 1;
    }
  }
  const Matcher matcher(is_folded);
  const LogEvents& in_dmesg = logs["dmesg"];
  // The journal is left out for a boot in which the driver wrote nothing.
  const bool knows_the_boot = has_a_journal || std::ranges::count(in_dmesg, Kind::boot, &LogEvent::kind) > 0;

  LogEvents since_boot = matcher.beyond(logs["journalctl -b -0"], {});
  LogEvents of_all_boots = logs["journalctl -b -2"];
  std::ranges::copy(logs["journalctl -b -1"], std::back_inserter(of_all_boots));
  std::ranges::copy(since_boot, std::back_inserter(of_all_boots));
  for (const auto& [heading, in_file] : logs) {
    if (!heading.starts_with('/')) continue;
    matcher.add(of_all_boots, in_file);
    // A file has only the driver's lines, so the driver's last start stands for the boot.
    const LogEvents newest = since_the_last_start(in_file);
    matcher.add(since_boot, knows_the_boot ? matcher.beyond(newest, matcher.beyond(newest, in_dmesg)) : newest);
  }
  matcher.add(since_boot, in_dmesg);

  KernelLog log{.events = matcher.beyond(std::move(of_all_boots), since_boot), .is_saved = true};
  log.events.push_back({.kind = Kind::boot});
  std::ranges::move(since_boot, std::back_inserter(log.events));
  return log;
}

}  // namespace gpufacts
