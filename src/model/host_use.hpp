#pragma once

#include <optional>
#include <vector>

#include "model/place.hpp"

namespace gpufacts {

/// What the command's processes did on the host in an interval of a run. Workers are the processes that its main ones
/// started to help them, such as a data loader's.
struct HostInterval {
  double start = 0;
  double end = 0;
  // In seconds of a core.
  double main_cpu = 0;
  double worker_cpu = 0;
  double compiler_cpu = 0;
  // Each worker that did anything counts for the whole interval, and so does one that was found waiting for a disk.
  double worker_seconds = 0;
  double disk_wait_seconds = 0;
  double bytes_read = 0;
  double bytes_written = 0;  ///< By the main processes.

  [[nodiscard]] double seconds() const { return end - start; }
  /// Adds a share of another's sums, and leaves the times alone.
  void add(const HostInterval& other, double share = 1);
};

/// A process of the command that died of a fault.
struct Crash {
  std::int64_t pid = 0;
  std::optional<std::int64_t> rank{};
  /// As a shell would give it.
  std::int64_t exit_code = 0;
  std::optional<Place> last_line{};
  /// Another rank of its job that had failed or vanished by then.
  std::optional<std::int64_t> outlived_rank{};
};

struct HostUse {
  /// Those that the command may use.
  int cores = 0;
  /// False also where its GPU work runs elsewhere, as behind `docker run`.
  bool has_cuda_process = false;
  std::vector<HostInterval> intervals{};
  /// Of the user's own Python.
  std::optional<Place> last_line{};
  std::optional<Crash> first_crash{};

  /// The sums over a span.
  [[nodiscard]] HostInterval between(double start, double end) const;
};

}  // namespace gpufacts
