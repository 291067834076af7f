#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/pci.hpp"
#include "base/time.hpp"

namespace gpufacts {

/// A line of the kernel's log that bears on health.
struct LogEvent {
  enum class Kind { xid, sxid, off_the_bus, not_started, message, driver_start, boot };

  Kind kind = Kind::xid;
  int code = 0;                         ///< Of a message, its place among the catalogue's driver messages.
  std::optional<PciAddress> address{};  ///< Without its function, which Xid lines lack.
  std::string detail{};                 ///< The rest of the line.
  std::string pid{};
  std::string process_name{};
  std::string host{};  ///< Empty where the line names none.
  std::optional<WallTime> time{};
  /// "at 2026-01-31T09:51:13Z" or "5 s after boot"; empty where the line has no time.
  std::string when{};
  /// Of a line of this machine's log: its stamp, which unlike its time is the same at each reading.
  std::optional<double> seconds_after_boot{};
  /// In a long log, the last of many lines that mean the same stands for them all.
  std::size_t count = 1;

  /// It is no trouble itself, but tells which trouble is over.
  [[nodiscard]] bool is_a_start() const { return kind == Kind::boot || kind == Kind::driver_start; }
};

struct KernelLog {
  std::vector<LogEvent> events;  ///< The oldest first.
  /// It comes from a file, and not from this machine.
  bool is_saved = false;

  /// Those that its lines name, sorted.
  [[nodiscard]] std::vector<std::string> hosts() const;
  /// The lines of one host, with or without its domain.
  [[nodiscard]] KernelLog of_host(std::string_view host) const;
  /// All of a log of one host, and of several only this machine's. Nothing where none of several is the machine.
  [[nodiscard]] std::optional<KernelLog> of_machine(std::string_view host) const;
};

}  // namespace gpufacts
