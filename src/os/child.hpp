#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/exit_codes.hpp"

namespace gpufacts {

struct Ending {
  int exit_code = 0;             ///< As a shell gives it, so 128 and the signal for a command that was killed.
  bool was_interrupted = false;  ///< By SIGINT.
  /// We were told to stop it, whatever it then exited with.
  bool was_told_to_stop = false;
  std::optional<std::string> why_not_started{};
};

/// Runs a command with our streams, environment and process group. A signal reaches it once, whether that was sent to
/// us alone or to the whole group. Those signals stay blocked afterwards, so that a second Ctrl-C costs no result.
/// The function runs in the new process, so it may do only what is safe after a fork.
Ending run_to_its_end(const std::vector<std::string>& command,
                      const std::map<std::string, std::string>& more_environment = {},
                      const std::function<void()>& before_exec = {});

}  // namespace gpufacts
