#pragma once

#include "base/shared.hpp"
#include "track/monitor.hpp"
#include "track/sampler.hpp"

namespace gpufacts::track {

/// Samples of a snapshot's GPUs, from this machine's driver.
class DriverSource : public SampleSource {
 public:
  /// Waits at most a second for samples with rates in them.
  DriverSource(const Snapshot& machine, const Needs& needs);

  std::vector<std::shared_ptr<const Sample>> take() override;
  [[nodiscard]] double now() const override { return steady_seconds(); }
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
