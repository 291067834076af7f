#include "formats/bug_report_file.hpp"

#include "base/text.hpp"
#include "base/written_time.hpp"
#include "formats/bug_report_logs.hpp"
#include "formats/smi_log.hpp"

namespace gpufacts {
namespace {

constexpr std::string_view rule = "____________________________________________";
constexpr std::string_view bug_report_closing = "End of NVIDIA bug report log file";

std::string_view first_line_of(std::string_view text) { return trim(text.substr(0, text.find('\n'))); }

// Syslog's lines have no year, and the report may be an old one. Its own date is in the user's language.
WallTime latest_time_in(std::string_view head, WallTime now) {
  const std::string_view date = labelled(head, "Date:");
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

std::optional<WallTime> time_of_smi(std::string_view answer) {
  const std::string_view line = labelled(answer, "Timestamp ");
  const auto time = time_at_start(trim(line.substr(line.find(':') + 1)), smi::time_pattern);
  return time ? time->first_moment() : std::nullopt;
}

/// Keeps the sections that matter, and passes the logs on as they come.
class SectionReader {
 public:
  explicit SectionReader(const LogTimes& times) : times_(times) {}

  void add(std::string_view lines) {
    for (std::size_t end = lines.find(rule); end != std::string_view::npos; end = lines.find(rule)) {
      add_to_the_section(lines.substr(0, end));
      take_ = nullptr;
      open_section_ = nullptr;
      lines.remove_prefix(end + rule.size());
    }
    add_to_the_section(lines);
  }

  BugReport report() && {
    if (!sections_.is_whole && open_section_ != nullptr) drop_what_is_unfinished(*open_section_);
    const std::vector<std::string_view> uname = split(labelled(sections_.head, "uname:"), ' ');
    Reading<KernelLog> log = std::move(logs()).merged(uname.size() > 1 ? uname[1] : "", time_of_smi(sections_.smi));
    return {std::move(sections_), std::move(log)};
  }

 private:
  using Taker = std::function<void(std::string_view)>;

  // Half a number would be a wrong one, half a GPU's NVLinks too few, and half a card one without a driver.
  void drop_what_is_unfinished(std::string& section) const {
    const auto keep_lines_up_to = [&](std::size_t place) { section.resize(place == nowhere ? 0 : place + 1); };
    keep_lines_up_to(section.rfind('\n'));
    if (&section == &sections_.lspci) keep_lines_up_to(section.find('\n', section.rfind("\tKernel ")));
    const std::size_t last_gpu = section.rfind("\nGPU ");
    if (last_gpu != nowhere && section.rfind(" nvlink ") < last_gpu) keep_lines_up_to(last_gpu);
  }

  void add_to_the_section(std::string_view lines) {
    sections_.is_whole = sections_.is_whole || contains(lines, bug_report_closing);
    if (contains(lines, bug_report_opening) && std::exchange(has_opened_, true))
      throw Error(ErrorCode::bad_input, "it holds more than one bug report; save each in a file of its own");
    if (!take_ && trim(lines).empty()) return;
    if (!take_) {
      lines.remove_prefix(lines.find_first_not_of(" \t\r\n"));
      take_ = taker_for(first_line_of(lines));
    }
    take_(lines);
  }

  Taker taker_for(std::string_view title) {
    if (title.starts_with("dmesg:")) return [this](std::string_view lines) { logs().add_dmesg(lines); };
    if (title.starts_with(kernel_logs_heading)) return [this](std::string_view lines) { logs().add_scan(lines); };
    if (contains(title, bug_report_opening) || title.starts_with("Date:")) return keeper_for(sections_.head);
    if (title.starts_with("Skipping")) {
      sections_.skips_smi |= contains(title, "nvidia-smi");
    } else if (contains(title, "nvidia-smi ") || title.starts_with("NVIDIA Kernel module instance")) {
      return keeper_for(sections_.smi);
    } else if (contains(title, "lspci")) {
      return keeper_for(sections_.lspci);
    } else if (title.starts_with("*** /proc/driver/nvidia") &&
               (title.ends_with("/version") || title.ends_with("/information"))) {
      return keeper_for(sections_.module.emplace_back());
    }
    return [](std::string_view) {};
  }

  Taker keeper_for(std::string& section) {
    open_section_ = &section;
    return [this, &section](std::string_view lines) {
      refuse_past_the_largest_document(bytes_kept_ += lines.size());
      section += lines;
    };
  }

  // The head comes first, so its date is known by now.
  BugReportLogs& logs() {
    if (!logs_) logs_.emplace(LogTimes{latest_time_in(sections_.head, times_.now), times_.since});
    return *logs_;
  }

  LogTimes times_;
  ReportSections sections_;
  std::optional<BugReportLogs> logs_;
  Taker take_;
  std::string* open_section_ = nullptr;
  std::size_t bytes_kept_ = 0;
  bool has_opened_ = false;
};

}  // namespace

std::string_view labelled(std::string_view text, std::string_view label) {
  for (std::size_t at = text.find(label); at != std::string_view::npos; at = text.find(label, at + 1)) {
    if (at == 0 || text[at - 1] == '\n' || text[at - 1] == ' ') return first_line_of(text.substr(at + label.size()));
  }
  return {};
}

std::optional<std::string_view> bug_report_marker_in(std::string_view text) {
  for (const std::string_view marker : {bug_report_opening, kernel_logs_heading}) {
    if (contains(text, marker)) return marker;
  }
  return std::nullopt;
}

BugReport read_bug_report(SavedInput& file, const LogTimes& times) {
  SectionReader reader(times);
  while (!file.has_ended()) reader.add(file.next_part());
  return std::move(reader).report();
}

}  // namespace gpufacts
