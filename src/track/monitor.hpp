#pragma once

#include <deque>
#include <functional>

#include "track/stuck_watch.hpp"

namespace gpufacts::track {

class DriverSource;

/// Follows the GPUs of a snapshot through a source's samples, for views that must never wait for the driver.
class Monitor {
 public:
  /// The snapshot names a GPU whose samples cannot, such as one that has hung since. A first sample costs far
  /// more than later ones, so until that time, in steady seconds, a GPU without one is starting and not hung.
  Monitor(const Snapshot& known, DriverSource& source, double first_samples_due = 0);

  /// Takes in the new samples, and calls the function after each.
  const std::vector<LiveGpu>& update(const std::function<void(const LiveGpu&)>& after_each = {});

 private:
  /// Nothing for a GPU that the snapshot does not have.
  [[nodiscard]] std::optional<std::size_t> place_of(const Gpu& gpu) const;
  void add(std::size_t place, const std::shared_ptr<const Sample>& sample);
  void judge_availability();

  DriverSource& source_;
  System system_;
  double first_samples_due_;
  std::vector<LiveGpu> gpus_;
  StuckWatch stuck_;
  /// For each GPU, a few samples that are spread over the last minute.
  std::vector<std::deque<std::shared_ptr<const Sample>>> spaced_;
};

}  // namespace gpufacts::track
