#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/pci.hpp"
#include "base/time.hpp"

namespace gpufacts {

/// A line of the kernel's log that bears on health.
struct LogEvent {
  enum class Kind { xid, sxid, off_the_bus, not_started, boot };

  Kind kind = Kind::xid;
  int code = 0;
  std::optional<PciAddress> address{};  ///< Without its function, which Xid lines lack.
  std::string detail{};                 ///< The rest of the line.
  std::string pid{};
  std::string process_name{};
  std::optional<WallTime> time{};
  /// "at 2026-01-31T09:51:13Z" or "5 s after boot"; empty where the line has no time.
  std::string when{};
  /// Of a line of this machine's log: its stamp, which unlike its time is the same at each reading.
  std::optional<double> seconds_after_boot{};
};

struct KernelLog {
  std::vector<LogEvent> events;  ///< The oldest first.
  /// It comes from a file, and not from this machine.
  bool is_saved = false;
};

}  // namespace gpufacts
