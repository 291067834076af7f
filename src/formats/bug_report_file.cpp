#include "formats/bug_report_file.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/written_time.hpp"
#include "formats/kernel_log_file.hpp"
#include "formats/saved_limits.hpp"
#include "formats/smi_failures.hpp"
#include "formats/smi_log.hpp"
#include "formats/smi_text.hpp"
#include "formats/smi_values.hpp"

namespace gpufacts {
namespace {

using LogEvents = std::vector<LogEvent>;

std::vector<std::string_view> sections_of(std::string_view report) {
  if (report.find(bug_report_opening) != report.rfind(bug_report_opening))
    throw Error(ErrorCode::bad_input, "it holds more than one bug report; save each in a file of its own");
  constexpr std::string_view rule = "____________________________________________";
  std::vector<std::string_view> sections;
  for (std::size_t end = report.find(rule); end != std::string_view::npos; end = report.find(rule)) {
    sections.push_back(trim(report.substr(0, end)));
    report.remove_prefix(end + rule.size());
  }
  sections.push_back(trim(report));
  return sections;
}

std::string_view first_line_of(std::string_view text) { return trim(text.substr(0, text.find('\n'))); }

/// The rest of the line that starts with the label.
std::string_view labelled(std::string_view text, std::string_view label) {
  for (std::size_t at = text.find(label); at != std::string_view::npos; at = text.find(label, at + 1)) {
    if (at == 0 || text[at - 1] == '\n' || text[at - 1] == ' ') return first_line_of(text.substr(at + label.size()));
  }
  return {};
}

// The kernel module lists its GPUs even where nvidia-smi cannot. What it does not know is question marks.
std::vector<Gpu> gpus_of_the_module(const std::vector<std::string_view>& sections) {
  std::vector<Gpu> gpus;
  for (const std::string_view section : sections) {
    const std::string_view title = first_line_of(section);
    if (!title.starts_with("*** /proc/driver/nvidia/") || !title.ends_with("/information")) continue;
    Gpu gpu;
    for (const auto& [key, label] : {std::pair{GpuKey("name"), "Model:"},
                                     {GpuKey("uuid"), "GPU UUID:"},
                                     {GpuKey("vbios_version"), "Video BIOS:"},
                                     {GpuKey("pci.bus_id"), "Bus Location:"}}) {
      const std::string_view text = labelled(section, label);
      if (!contains(text, "?")) gpu.put(key, smi::value_in(text, key));
    }
    const bool is_excluded = labelled(section, "GPU Excluded:") == "Yes";
    if (gpu["pci.bus_id"] && !is_excluded && gpus.size() < RowLimits().gpus) gpus.push_back(std::move(gpu));
  }
  return gpus;
}

void read_host(System& system, std::string_view report) {
  const std::vector<std::string_view> uname = split(labelled(report, "uname:"), ' ');
  if (uname.size() > 2) {
    system.set("host.name", uname[1]);
    system.set("host.kernel", uname[2]);
  }
  // "NVIDIA UNIX x86_64 Kernel Module  535.261.03  Sat Jun…"
  for (const std::string_view word : split(labelled(report, "NVRM version:"), ' ')) {
    if (contains(word, ".") && parse_integer(split(word, '.')[0])) system.offer("driver_version", word);
  }
}

// Syslog's lines have no year, and the report may be an old one. Its own date is in the user's language.
WallTime latest_time_in(std::string_view report, WallTime now) {
  const std::string_view smi_time = labelled(report, "Timestamp ");
  const auto of_smi = time_at_start(trim(smi_time.substr(smi_time.find(':') + 1)), smi::time_pattern);
  if (const auto moment = of_smi ? of_smi->first_moment() : std::nullopt) return *moment;
  const std::string_view date = labelled(report, "Date:");
  std::optional<WrittenTime> day = time_at_start(date, "%a %b %d");
  if (!day) day = time_at_start(date, "%a %d %b");
  if (!day) day = time_at_start("Dec 31", "%b %d");
  for (const std::string_view word : split(date, ' ')) {
    const auto year = word.size() == 4 ? time_at_start(word, "%Y", day->parts) : std::nullopt;
    if (const auto midnight = year ? year->first_moment() : std::nullopt)
      return std::min(*midnight + std::chrono::days(1), now);
  }
  return now;
}

/// Those of `events` that are left when each of `known` has taken away the last of its like.
LogEvents events_beyond(const LogEvents& events, const LogEvents& known) {
  const auto key_of = [](const LogEvent& event) {
    return std::tuple(event.kind, event.code, event.address, event.detail, event.pid);
  };
  std::map<decltype(key_of({})), std::size_t> counts;
  for (const LogEvent& event : known) ++counts[key_of(event)];
  LogEvents left;
  for (std::size_t i = events.size(); i-- > 0;) {
    std::size_t& count = counts[key_of(events[i])];
    if (count == 0 && events[i].kind != LogEvent::Kind::boot) left.push_back(events[i]);
    if (count > 0) --count;
  }
  std::ranges::reverse(left);
  return left;
}

void add_new_events(LogEvents& known, const LogEvents& events) {
  std::ranges::move(events_beyond(events, known), std::back_inserter(known));
}

/// The logs of the section "Scanning kernel log files", by their headings, such as "journalctl -b -1".
std::map<std::string_view, std::string> scanned_logs(std::string_view section) {
  constexpr std::size_t most_logs = 16;
  std::map<std::string_view, std::string> logs;
  std::string_view heading;
  for (const std::string_view line : split(section, '\n')) {
    const std::string_view words = trim(line);
    const bool names_a_log = words.starts_with("journalctl ") || (words.starts_with('/') && contains(words, "/log/"));
    if (names_a_log && words.ends_with(':') && logs.size() < most_logs) heading = words.substr(0, words.size() - 1);
    logs[heading].append(line).push_back('\n');
  }
  return logs;
}

}  // namespace

std::optional<std::string_view> bug_report_marker_in(std::string_view text) {
  for (const std::string_view marker : {bug_report_opening, kernel_logs_heading}) {
    if (contains(text, marker)) return marker;
  }
  return std::nullopt;
}

Snapshot snapshot_in_bug_report(std::string_view report) {
  const std::vector<std::string_view> sections = sections_of(report);
  const auto has_the_query = [](std::string_view section) {
    return contains(first_line_of(section), "nvidia-smi --query");
  };
  const auto found = std::ranges::find_if(sections, has_the_query);
  if (found == sections.end()) {
    throw Error(ErrorCode::bad_input,
                "this bug report has no output of nvidia-smi: it was made with --safe-mode, or without nvidia-smi, or "
                "is cut off. `gpufacts check --kernel-log` still checks its kernel log");
  }
  // The other queries follow in the same section.
  const std::string_view program = found->substr(0, found->find(" --query"));
  const std::string_view answer = found->substr(0, found->find(formatted("\n{} ", program)));
  const bool has_answered = contains(answer, smi::gpu_count_label);
  Snapshot snapshot = has_answered ? smi::snapshot_from_text(answer) : Snapshot();
  smi::add_failures(snapshot, {}, answer);
  read_host(snapshot.system, report);
  const std::vector<Gpu> on_bus = gpus_of_the_module(sections);
  if (!on_bus.empty()) snapshot.system.set("count.on_bus", on_bus.size());

  if (contains(answer, smi::cannot_open_a_gpu)) {
    // Older drivers stop at the first GPU that fails.
    smi::add_unlisted_gpus(snapshot, on_bus);
    for (Gpu& gpu : snapshot.gpus) {
      const auto named = std::ranges::find(on_bus, gpu["pci.bus_id"], [](const Gpu& one) { return one["pci.bus_id"]; });
      if (named != on_bus.end()) gpu.keep_lasting_readings_of(*named);
    }
  } else if (contains(answer, smi::finds_no_gpu)) {
    snapshot.system.offer("count", 0);
  } else if (!has_answered && snapshot.problems.empty()) {
    snapshot.problems.push_back(Problem::of(ProblemKind::nvml_failed, "nvidia-smi gave no answer for the bug report.",
                                            "It may have hung: look for Xid lines in the report."));
  }
  return snapshot;
}

Reading<KernelLog> kernel_log_in_bug_report(std::string_view report, WallTime now) {
  std::string_view scan;
  std::string_view dmesg;
  for (const std::string_view section : sections_of(report)) {
    if (section.starts_with(kernel_logs_heading)) scan = section;
    if (section.starts_with("dmesg:")) dmesg = trim(section.substr(section.find(':') + 1));
  }
  if (dmesg.empty() && !contains(scan, "NVRM") && !contains(scan, "SXid")) return Reason::not_in_file;
  const WallTime latest = latest_time_in(report, now);
  const auto events_of = [&](std::string_view text) { return saved_events_in(text, latest); };
  std::map<std::string_view, std::string> logs = scanned_logs(scan);
  const LogEvents in_dmesg = events_of(dmesg);
  // The journal is left out for a boot in which the driver wrote nothing.
  const bool knows_the_boot = contains(scan, "journalctl -b") || contains(dmesg, "] Linux version ");

  // The logs with dates come first, so that their lines are the ones kept.
  LogEvents since_boot = events_beyond(events_of(logs["journalctl -b -0"]), {});
  LogEvents of_all_boots = events_of(logs["journalctl -b -2"] + logs["journalctl -b -1"]);
  of_all_boots.insert(of_all_boots.end(), since_boot.begin(), since_boot.end());
  for (const auto& [heading, text] : logs) {
    if (!heading.starts_with('/')) continue;
    // A file has only the driver's lines, so the driver's last start stands for the boot.
    const std::size_t last_start = text.rfind("NVRM: loading NVIDIA");
    const LogEvents in_file = events_of(text);
    const LogEvents newest = last_start == std::string::npos ? in_file : events_of(text.substr(last_start));
    add_new_events(of_all_boots, in_file);
    const LogEvents not_in_dmesg = events_beyond(newest, in_dmesg);
    add_new_events(since_boot, knows_the_boot ? events_beyond(newest, not_in_dmesg) : newest);
  }
  add_new_events(since_boot, in_dmesg);

  KernelLog log{.events = events_beyond(of_all_boots, since_boot), .is_saved = true};
  log.events.push_back({.kind = LogEvent::Kind::boot});
  log.events.insert(log.events.end(), since_boot.begin(), since_boot.end());
  return log;
}

}  // namespace gpufacts
