#pragma once

#include "arguments/command.hpp"
#include "collect/request.hpp"
#include "model/run.hpp"
#include "os/child.hpp"
#include "os/worker.hpp"
#include "track/host_watch.hpp"
#include "track/recorder.hpp"

namespace gpufacts {

/// Records the chosen GPUs and the command's processes. While the driver is down, it keeps looking for the GPUs.
class RunMeasurement {
 public:
  /// Tells what is wrong with the driver. Throws if the arguments name no GPU.
  explicit RunMeasurement(const Arguments& arguments, std::function<void(const Gpu&, const Interval&)> listener = {});

  /// As it was at the start.
  [[nodiscard]] const Snapshot& machine() const { return machine_; }
  /// In steady seconds.
  [[nodiscard]] double start() const { return start_; }
  /// Call one of these two at once, or neither for the GPUs alone. The listener is as HostWatch takes it.
  void watch_command(std::function<void(const std::vector<WatchedRank>&)> listener);
  void attach(std::optional<std::int64_t> pid);

  /// The GPUs' part of the result, from any thread.
  [[nodiscard]] Run so_far() const;
  /// Without findings. After an interrupt it waits only briefly for a slow driver.
  Run finish(const Ending& ending);
  // Known once it has finished.
  [[nodiscard]] const job::Ranks& identities() const { return seen_.identities; }
  [[nodiscard]] const std::map<std::string, std::uint16_t>& nccl_ports() const { return seen_.nccl_ports; }

 private:
  struct Watched {
    std::shared_ptr<track::Recorder> recorder;
    std::set<std::int64_t> hidden_gpus;
  };
  [[nodiscard]] Run run_of(std::vector<Recording> recordings, double duration) const;
  void search_for_gpus(const Request& request, const track::Recorder::Options& options);

  std::vector<std::string> command_;
  double patience_seconds_;
  Snapshot machine_;
  double start_;
  std::shared_ptr<Shared<Watched>> watched_ = std::make_shared<Shared<Watched>>();
  std::optional<Worker> search_;
  std::shared_ptr<Shared<job::GpuWatch>> gpus_ = std::make_shared<Shared<job::GpuWatch>>();
  std::optional<track::HostWatch> host_;
  track::HostWatch::Result seen_{};
};

}  // namespace gpufacts
