#pragma once

#include "arguments/command.hpp"
#include "collect/request.hpp"
#include "model/run.hpp"
#include "os/worker.hpp"
#include "track/recorder.hpp"

namespace gpufacts {

/// Records the chosen GPUs from its construction on. While the driver is down, it keeps looking for them.
class Measurement {
 public:
  /// Tells what is wrong with the driver. Throws if the arguments name no GPU.
  explicit Measurement(const Arguments& arguments);

  /// As it was at the start.
  [[nodiscard]] const Snapshot& machine() const { return machine_; }
  /// Without findings. After an interrupt it waits only briefly for a slow driver.
  Run finish(bool was_interrupted);

 private:
  struct Watched {
    std::shared_ptr<track::Recorder> recorder;
    std::set<std::int64_t> hidden_gpus;
  };
  void search_for_gpus(const Request& request);

  std::vector<std::string> command_;
  double patience_seconds_;
  Snapshot machine_;
  double start_;  // in steady seconds
  std::shared_ptr<Shared<Watched>> watched_ = std::make_shared<Shared<Watched>>();
  std::optional<Worker> search_;
};

}  // namespace gpufacts
