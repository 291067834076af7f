#pragma once

#include <string_view>

#include "model/kernel_log.hpp"
#include "model/snapshot.hpp"

// What nvidia-bug-report.sh writes: the output of many commands, between rules of underscores.
namespace gpufacts {

inline constexpr std::string_view bug_report_opening = "Start of NVIDIA bug report log file";
inline constexpr std::string_view kernel_logs_heading = "Scanning kernel log files";

/// One of those two, if the text has it. A report's first lines may be missing.
std::optional<std::string_view> bug_report_marker_in(std::string_view text);

/// From nvidia-smi's answer or its failure, and the kernel module's list of GPUs. Throws a bad_input Error on a report
/// for which nvidia-smi was not run.
Snapshot snapshot_in_bug_report(std::string_view report);
/// The report has each line up to four times, from different logs. Here each event comes once.
Reading<KernelLog> kernel_log_in_bug_report(std::string_view report, WallTime now);

}  // namespace gpufacts
