#pragma once

#include <stdexcept>
#include <string>

namespace gpufacts {

/// The values are the exit codes of the `gpufacts` command, which follow nvidia-smi's.
enum class ErrorCode {
  bad_input = 2,
  no_such_gpu = 6,
  driver_not_loaded = 9,
  library_missing = 12,
  gpu_lost = 15,
  driver_mismatch = 18,
  failed = 255,
};

/// The one exception that gpufacts throws. Its message names the cause.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace gpufacts
