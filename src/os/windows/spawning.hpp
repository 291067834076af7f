#pragma once

#include <array>
#include <vector>

#include "os/windows/system.hpp"

namespace gpufacts::windows {

struct Launch {
  std::vector<std::string> command;
  /// Its standard input, output and error. It inherits no other handle.
  std::array<const FileHandle*, 3> streams;
  /// All that it starts joins this job too.
  const FileHandle* job = nullptr;
  bool shares_console = true;
};

struct NotStarted {
  std::string why;
  bool is_missing = false;
};
/// Finds the program as cmd.exe would. Throws NotStarted.
FileHandle spawn(const Launch& launch);
int exit_code_of(const FileHandle& process);

}  // namespace gpufacts::windows
