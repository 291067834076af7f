#pragma once

#include <functional>
#include <string_view>

#include <gpufacts/reading.hpp>

#include "model/kernel_log.hpp"

namespace gpufacts {

/// Turns the lines of a kernel log into events, one by one.
class LogLineReader {
 public:
  /// Sets an event's time and host from what stands before the message in its line.
  using PrefixReader = std::function<void(std::string_view prefix, LogEvent& event)>;
  LogLineReader(PrefixReader read_prefix, std::function<void(LogEvent)> take)
      : read_prefix_(std::move(read_prefix)), take_(std::move(take)) {}

  /// Whole lines only.
  void add(std::string_view lines);

 private:
  void add_line(std::string_view line);
  std::optional<LogEvent> event_in(std::string_view message);
  [[nodiscard]] bool follows_from_the_last(const LogEvent& event, std::string_view message) const;

  PrefixReader read_prefix_;
  std::function<void(LogEvent)> take_;
  /// Only its kind, code, address and host.
  std::optional<LogEvent> last_;
  // A message of several lines has these in its first.
  std::optional<PciAddress> named_last_;
  std::string last_prefix_;
};

/// Of the head of a line of /dev/kmsg, such as "4,1021,5061234,-;".
std::optional<double> seconds_in_kmsg_head(std::string_view prefix);
/// What the kernel still holds.
Reading<KernelLog> read_log_events();

}  // namespace gpufacts
