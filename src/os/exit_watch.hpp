#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/time.hpp"
#include "os/file_handle.hpp"

namespace gpufacts {

/// Learns how a process ends that is no child of ours.
class ExitWatch {
 public:
  explicit ExitWatch(std::int64_t pid);

  /// As a shell would give it. Before Linux 6.15 only a failure shows, and only until the parent has collected it.
  [[nodiscard]] std::optional<int> exit_code() const;
  /// Pauses, and notes the exit code of each process that ends meanwhile, at once. Gives those in the order of ending.
  static std::vector<std::int64_t> attend(std::span<ExitWatch* const> watches, Deadline deadline);

 private:
  std::int64_t pid_;
  FileHandle pidfd_;
  bool has_ended_ = false;
  std::optional<int> noted_code_;
};

}  // namespace gpufacts
