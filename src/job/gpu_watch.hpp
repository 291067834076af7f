#pragma once

#include <set>

#include "model/job.hpp"
#include "model/kernel_log.hpp"
#include "model/recording.hpp"

namespace gpufacts::job {

/// Follows whether each GPU works, spins or idles, and which processes are on it.
class GpuWatch {
 public:
  /// Takes its address and any fault.
  void note_identity(const Gpu& gpu);
  void add(const Gpu& gpu, const Interval& interval);
  /// Reads the kernel's log, where that is allowed.
  void note_xids();

  /// For how long it has spun without a break.
  [[nodiscard]] double spinning_seconds(std::int64_t index) const;
  /// Those that the driver lists, under numbers that hold here.
  [[nodiscard]] std::set<std::int64_t> pids() const;
  [[nodiscard]] bool has_unknown_process() const;
  /// The GPUs that it is on. Where the driver does not tell, those that any unknown process is on.
  [[nodiscard]] std::vector<std::int64_t> gpus_of(std::int64_t pid) const;
  /// Takes the PIDs of the rank's whole job, and when it started, in seconds after boot.
  void describe(WatchedRank& rank, const std::set<std::int64_t>& job, double started) const;

 private:
  struct Seen {
    GpuState state = GpuState::unknown;
    double quiet_seconds = 0;
    double spinning_seconds = 0;
    std::set<std::int64_t> pids{};
    bool has_unknown_process = false;
    std::optional<PciAddress> address{};
    std::string fault{};
    std::optional<LogEvent> last_xid{};
  };

  std::map<std::int64_t, Seen> gpus_;
};

}  // namespace gpufacts::job
