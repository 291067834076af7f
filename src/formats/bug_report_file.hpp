#pragma once

#include <string_view>

#include "formats/kernel_log_file.hpp"
#include "formats/saved_input.hpp"
#include "model/snapshot.hpp"

// What nvidia-bug-report.sh writes: the output of many commands, between rules of underscores.
namespace gpufacts {

inline constexpr std::string_view bug_report_opening = "Start of NVIDIA bug report log file";
inline constexpr std::string_view kernel_logs_heading = "Scanning kernel log files";

/// One of those two, if the text has it. A report's first lines may be missing.
std::optional<std::string_view> bug_report_marker_in(std::string_view text);

/// The few sections that tell of the machine, each from its title on.
struct ReportSections {
  std::string head;
  std::string smi;
  std::string lspci;
  /// The kernel module's version, and what it knows of each GPU.
  std::vector<std::string> module;
  /// It says that nvidia-smi was not run. The sections of the module come before that.
  bool skips_smi = false;
  /// It has its last line.
  bool is_whole = false;
};

struct BugReport {
  ReportSections sections;
  Reading<KernelLog> log;
};

/// Reads the file to its end. Throws a bad_input Error if it holds several reports.
BugReport read_bug_report(SavedInput& file, const LogTimes& times);
/// From nvidia-smi's answer or its failure, the kernel module's list of GPUs, and the PCI bus. Throws a bad_input
/// Error if the report has none of these, and no log.
Snapshot snapshot_in(const BugReport& report);
/// The rest of the line that starts with the label.
std::string_view labelled(std::string_view text, std::string_view label);

}  // namespace gpufacts
