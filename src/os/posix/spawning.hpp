#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "os/file_handle.hpp"

// What starting any child takes.
namespace gpufacts {

struct Pipe {
  FileHandle reader;
  FileHandle writer;

  /// Both ends close on exec. Throws an Error.
  static Pipe open();
};

struct Launch {
  std::vector<std::string> command;
  /// Its standard input, output and error.
  std::array<int, 3> streams;
  /// They get their default action back, even if we ignore them.
  std::span<const int> default_signals;
  bool in_own_session = false;
  bool inherits_environment = true;
};

/// Starts the child with no signal blocked, although our threads block them all. Gives 0, or the error's number.
int spawn(Launch launch, int& pid);

/// With a null at the end.
std::vector<char*> pointers_to(std::vector<std::string>& texts);

}  // namespace gpufacts
