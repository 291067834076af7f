#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gpufacts {

struct Ending {
  int exit_code;  ///< As a shell gives it: 128 and the signal, 126 or 127 for a command that cannot run.
  int signal = 0;
  bool has_run = true;
};

/// Runs a command with our streams and environment, and passes on the signals that are sent to us.
Ending run_to_its_end(const std::vector<std::string>& command);

}  // namespace gpufacts
