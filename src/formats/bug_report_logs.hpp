#pragma once

#include <map>

#include "formats/kernel_log_file.hpp"

namespace gpufacts {

/// The kernel's log in a bug report, which has each line up to four times: from dmesg, the journal and syslog's files.
class BugReportLogs {
 public:
  explicit BugReportLogs(const LogTimes& times) : times_(times), dmesg_(times) {}

  void add_dmesg(std::string_view lines);
  /// Of the section "Scanning kernel log files", in which each log has a heading.
  void add_scan(std::string_view lines);
  /// Each event once, and none of another host. The latest is the report's time, where nvidia-smi gave it.
  Reading<KernelLog> merged(std::string_view host, std::optional<WallTime> latest) &&;

 private:
  LogTimes times_;
  SavedLogReader dmesg_;
  /// By their headings, such as "journalctl -b -1".
  std::map<std::string, SavedLogReader, std::less<>> scanned_;
  SavedLogReader* current_ = nullptr;
  bool has_lines_ = false;
};

}  // namespace gpufacts
