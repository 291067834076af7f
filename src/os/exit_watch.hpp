#pragma once

#include <cstdint>
#include <optional>

#include "os/file_handle.hpp"

namespace gpufacts {

/// Learns how a process ends that is no child of ours.
class ExitWatch {
 public:
  explicit ExitWatch(std::int64_t pid);

  /// As a shell would give it. Before Linux 6.15 only a failure shows, and only until the parent has collected it.
  [[nodiscard]] std::optional<int> exit_code() const;

 private:
  std::int64_t pid_;
  FileHandle pidfd_;
};

}  // namespace gpufacts
