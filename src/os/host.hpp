#pragma once

#include <cstdint>
#include <optional>
#include <string>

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
std::int64_t own_user_id();
/// The name, or the number where it has none. It may wait long for a directory service.
std::string user_name(std::int64_t user_id);

/// Without exit handlers, which could wait for a thread that is stuck in the driver.
[[noreturn]] void exit_at_once(int status);

}  // namespace gpufacts
