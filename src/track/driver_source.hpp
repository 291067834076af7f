#pragma once

#include "base/shared.hpp"
#include "track/monitor.hpp"
#include "track/sampler.hpp"

namespace gpufacts::track {

/// Samples of a snapshot's GPUs, from this machine's driver.
class DriverSource {
 public:
  enum class Start {
    /// Waits at most a second for samples with rates in them.
    with_rates,
    at_once
  };
  DriverSource(const Snapshot& machine, const Needs& needs, Start start = Start::with_rates);

  /// Those that have come since the last call, each GPU's oldest first. It does not wait.
  std::vector<std::shared_ptr<const Sample>> take();
  void set_interval(double seconds);

 private:
  using Queue = Shared<std::deque<std::shared_ptr<const Sample>>>;
  struct Feed {
    Feed(const GpuId& gpu, const Needs& needs);
    std::shared_ptr<Queue> queue = std::make_shared<Queue>();
    Subscription subscription;
  };

  Needs needs_;
  std::deque<Feed> feeds_;
};

}  // namespace gpufacts::track
