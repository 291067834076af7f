#pragma once

#include "model/finding.hpp"
#include "model/sample.hpp"
#include "track/host_watch.hpp"
#include "track/needs.hpp"

namespace gpufacts::track {

/// Tells which GPUs belong to a job that has hung for ten minutes. It looks at a job's stacks only once a GPU has spun
/// for that long, and never waits.
class StuckWatch {
 public:
  static Needs needs();

  StuckWatch() = default;
  StuckWatch(const StuckWatch&) = delete;
  StuckWatch& operator=(const StuckWatch&) = delete;
  ~StuckWatch();

  /// Takes each new sample.
  void add(const LiveGpu& live);
  /// Sets the field "stuck" and the hang of each.
  void mark(std::vector<LiveGpu>& gpus);

 private:
  void take_in(const std::vector<WatchedRank>& ranks, const std::vector<std::int64_t>& suspects);

  std::shared_ptr<Shared<job::GpuWatch>> gpus_ = std::make_shared<Shared<job::GpuWatch>>();
  std::optional<HostWatch> watch_;
  double watch_started_at_ = -never;
  struct Hang {
    std::shared_ptr<const Finding> stuck;
    /// The GPU whose spinning shows that it lasts.
    std::int64_t witness;
  };
  std::map<std::int64_t, Hang> hangs_;  // by the GPU's index
};

}  // namespace gpufacts::track
