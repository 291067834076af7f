#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <gpufacts/reading.hpp>

// This machine, and this process on it.
namespace gpufacts {

struct HostNames {
  std::string host;
  std::string kernel;
  std::string architecture;
};
std::optional<HostNames> host_names();

std::string program_name();
std::int64_t own_pid();

/// A user as the system knows one: by a number, or on Windows by a security identifier.
struct UserId {
  std::string text;

  auto operator<=>(const UserId&) const = default;
};
UserId own_user_id();
/// Whether it is root, or Windows' own account.
bool is_the_system(const UserId& user);
/// The name, or the id where it has none. It may wait long for a directory service.
std::string user_name(const UserId& user);

/// Of all the machine's CPUs since it started, in any one unit.
struct CpuTimes {
  double busy;
  double all;
};
Reading<CpuTimes> cpu_times();
/// In bytes.
struct HostMemory {
  Reading<double> total;
  Reading<double> available;
};
HostMemory host_memory();

enum class OperatingSystem : std::uint8_t { posix, windows };
extern const OperatingSystem this_system;
/// Throws a bad_input Error on Windows. It takes a subject such as "`pick`".
void require_linux(std::string_view feature);
/// Nothing where the system tells of its PCI bus, its kernel modules and its adapters.
std::optional<Missing> why_no_sysfs();

/// Without exit handlers, which could wait for a thread that is stuck in the driver.
[[noreturn]] void exit_at_once(int status);

}  // namespace gpufacts
