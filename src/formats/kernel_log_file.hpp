#pragma once

#include <string>

#include "collect/log_events.hpp"
#include "formats/wrapped_log.hpp"
#include "formats/xid_storm.hpp"

namespace gpufacts {

struct LogTimes {
  /// A time without a year is the last such before this. One without a zone is local.
  WallTime now = wall_time();
  /// Older lines are never counted with later ones.
  std::optional<WallTime> since{};
};

/// Reads what `dmesg`, `journalctl -k` or a syslog daemon wrote, in memory that does not grow with a storm of errors.
class SavedLogReader {
 public:
  explicit SavedLogReader(const LogTimes& times);
  SavedLogReader(const SavedLogReader&) = delete;
  SavedLogReader& operator=(const SavedLogReader&) = delete;
  ~SavedLogReader() = default;

  /// Whole lines. Throws a bad_input Error on more different errors than any cluster has.
  void add(std::string_view lines);
  /// In the order of their times. One that seems to come after the latest had no year, and is a year older.
  std::vector<LogEvent> take_events(std::optional<WallTime> latest = {});

 private:
  void unwrap(std::string_view line);
  void finish_storm();
  void add_line(std::string_view line);
  void read_prefix(std::string_view prefix, LogEvent& event);
  void read_time_in(std::string_view prefix, LogEvent& event);
  bool is_before_since(std::string_view prefix);
  void keep(LogEvent event);

  LogTimes times_;
  LogUnwrapper unwrapper_;
  LogLineReader lines_;
  std::string host_of_the_prompt_;
  std::vector<LogEvent> events_;
  std::size_t most_before_folding_;
  bool has_folded_ = false;
  XidStorm storm_;
  std::size_t lines_of_next_event_ = 1;
  /// The lines of a storm share their time, which is slow to read.
  std::string last_prefix_to_its_time_;
  std::optional<WallTime> last_time_;
  std::string last_when_;
};

/// One without a time stays behind the one that came before it.
void sort_by_time(std::vector<LogEvent>& events);
/// Leaves one event, the last, for all lines that mean the same of one device, on each side of `since`.
void fold(std::vector<LogEvent>& events, std::optional<WallTime> since = {});
/// Whether any line is in the form of the kernel's.
bool has_a_kernel_line(std::string_view text);
/// Whether most are, or any is the driver's.
bool is_a_kernel_log(std::string_view text);
/// Whether most of its first lines begin with a date, as syslog's do.
bool is_a_dated_log(std::string_view text);

}  // namespace gpufacts
