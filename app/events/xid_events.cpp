#include "events/xid_events.hpp"

#include <set>

#include "analysis/health/xids.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts::events {
namespace {

using namespace history;

/// The log is read every 10 s, and its clock drifts.
constexpr double longest_wait_for_a_line = 30;
constexpr std::size_t most_processes_named = 3;

Process process_in(const LogEvent& line, std::int64_t pid, const std::vector<Process>& known) {
  const auto same =
      std::ranges::find(known, Reading<std::int64_t>(pid), [](const Process& one) { return one.integer("pid"); });
  if (same != known.end()) return *same;
  Process process;
  process.set("pid", pid);
  if (!line.process_name.empty()) process.set("name", line.process_name);
  return process;
}

std::string bystanders(const std::vector<Process>& processes) {
  if (processes.size() == 1) return "; the GPU's only process was " + process_title(processes.front());
  std::vector<std::string> titles;
  for (const Process& process : processes) {
    if (titles.size() < most_processes_named) titles.push_back(process_title(process));
  }
  if (processes.size() > titles.size()) titles.push_back(formatted("{} more", processes.size() - titles.size()));
  return titles.empty() ? "" : "; on the GPU were " + join(titles, ", ");
}

}  // namespace

Event XidEvents::Reported::described() const {
  const health::Ruling ruling = health::judge_xid(code, line ? line->detail : "");
  const std::uint64_t times = std::max(times_from_the_driver, lines);
  Event full = event;
  // One that is no fault of the GPU has still ended a program, as a rule.
  const bool is_good_news = line && health::tells_of_recovery(code, line->detail);
  full.severity = is_good_news ? Severity::info : std::max(severity_of(ruling.verdict), Severity::warn);
  full.advice = ruling.advice;
  full.count = static_cast<std::int64_t>(times);
  full.set_message(ruling.evidence + (times > 1 ? ", " + counted(times, "time") : ""));
  if (const auto pid = line ? parse_integer(line->pid) : std::nullopt) {
    const Process culprit = process_in(*line, *pid, processes);
    full.set_process(culprit);
    full.message += ", from " + process_title(culprit);
  } else {
    if (processes.size() == 1) full.set_process(processes.front());
    full.message += bystanders(processes);
  }
  if (full.pid) full.summary += formatted("; process {}", *full.pid);
  return full;
}

void XidEvents::see(const Moment& moment, const LiveGpu& live, const std::vector<LogEvent>& new_lines,
                    const std::function<std::vector<Process>()>& processes, std::vector<Event>& events) {
  std::erase_if(recent_, [&](const Reported& told) { return told.clock < moment.clock - longest_wait_for_a_line; });
  std::set<std::size_t> changed;
  // The oldest that the other source has told of more often; else this moment's, so that a storm is one event a second.
  const auto told_of = [&](int code, WallTime time, std::uint64_t Reported::*ours,
                           std::uint64_t Reported::*theirs) -> Reported& {
    auto found = std::ranges::find_if(recent_, [&](const Reported& told) {
      return told.code == code && (told.*ours < told.*theirs || told.clock == moment.clock);
    });
    if (found == recent_.end()) {
      found = recent_.insert(
          found, {Event::on(live.gpu, time, event_id::xid, std::to_string(code)), code, moment.clock, processes()});
    }
    changed.insert(static_cast<std::size_t>(found - recent_.begin()));
    return *found;
  };

  const std::vector<Xid>& stamped = live.sample->recent_xids;
  for (const auto& [code, count] : live.sample->xid_counts) {
    if (count <= counts_[code]) continue;
    const auto last =
        std::find_if(stamped.rbegin(), stamped.rend(), [wanted = code](const Xid& xid) { return xid.code == wanted; });
    told_of(code, last != stamped.rend() ? last->time : moment.time, &Reported::times_from_the_driver, &Reported::lines)
        .times_from_the_driver += count - counts_[code];
  }
  counts_ = live.sample->xid_counts;

  const std::optional<PciAddress> address = pci_address_of(live.gpu);
  for (const LogEvent& line : new_lines) {
    if (line.kind != LogEvent::Kind::xid || !address || line.address != address->without_function()) continue;
    const WallTime earliest = moment.time - std::chrono::seconds(static_cast<int>(longest_wait_for_a_line));
    const WallTime time = std::clamp(line.time.value_or(moment.time), earliest, moment.time);
    Reported& told = told_of(line.code, std::chrono::floor<std::chrono::milliseconds>(time), &Reported::lines,
                             &Reported::times_from_the_driver);
    ++told.lines;
    if (!told.line || !parse_integer(told.line->pid)) told.line = line;
  }
  for (const std::size_t place : changed) events.push_back(recent_[place].described());
}

std::vector<LogEvent> NewLogLines::in(const Reading<KernelLog>& log) {
  if (!log) return {};
  const auto is_old = [&](const LogEvent& line) { return !newest_stamp_ || line.seconds_after_boot <= newest_stamp_; };
  std::vector<LogEvent> lines(std::find_if(log->events.rbegin(), log->events.rend(), is_old).base(), log->events.end());
  newest_stamp_ = log->events.empty() ? -1 : log->events.back().seconds_after_boot.value_or(-1);
  return lines;
}

}  // namespace gpufacts::events
