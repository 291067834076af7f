#pragma once

#include "job/gpu_watch.hpp"
#include "job/rank_finder.hpp"
#include "model/host_use.hpp"
#include "os/worker.hpp"

namespace gpufacts::track {

/// Records what a job's processes do on the host, in bounded memory: those that this process starts, or running ones.
class HostWatch {
 public:
  struct Options {
    /// Times count from here, in steady seconds.
    double start;
    std::shared_ptr<Shared<job::GpuWatch>> gpus;
    /// It then watches the job of the PID, or without one every job on the GPUs.
    bool attaches = false;
    std::optional<std::int64_t> pid{};
    /// For a command. Called on the watch's thread about once a second, and must own what it uses.
    std::function<void(const std::vector<WatchedRank>&)> listener{};
  };
  struct Result {
    HostUse use;
    /// Of a command, as they were when it last stood still, if it has not worked since.
    std::vector<WatchedRank> ranks;
    /// Of a command, as they were last seen.
    std::vector<WatchedRank> last_ranks;
    /// Of all that were seen.
    job::Ranks identities;
    /// By job.
    std::map<std::string, std::uint16_t> nccl_ports;
  };

  explicit HostWatch(Options options);

  void ask_for_last_look() { state_->should_stop = true; }
  /// Gives whether it was taken by the deadline.
  bool wait_for_last_look(Deadline deadline) { return worker_.wait(deadline); }
  /// It does not wait for a look that is under way.
  Result finish();

 private:
  struct State {
    Shared<Result> result;
    std::atomic<bool> should_stop{false};
  };
  class Watcher;

  std::shared_ptr<State> state_ = std::make_shared<State>();
  Worker worker_;
};

}  // namespace gpufacts::track
