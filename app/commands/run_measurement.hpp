#pragma once

#include "arguments/command.hpp"
#include "collect/request.hpp"
#include "model/run.hpp"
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
  /// Without findings. After an interrupt it waits only briefly for a slow driver.
  Run finish(bool was_interrupted);

 private:
  struct Watched {
    std::shared_ptr<track::Recorder> recorder;
    std::set<std::int64_t> hidden_gpus;
  };
  void search_for_gpus(const Request& request, const track::Recorder::Options& options);

  std::vector<std::string> command_;
  double patience_seconds_;
  Snapshot machine_;
  double start_;
  std::shared_ptr<Shared<Watched>> watched_ = std::make_shared<Shared<Watched>>();
  std::optional<Worker> search_;
  std::optional<track::HostWatch> host_;
};

}  // namespace gpufacts
