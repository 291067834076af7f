#pragma once

#include "base/backoff.hpp"
#include "nvidia/device.hpp"
#include "track/timeline.hpp"

namespace gpufacts::track {

/// Seconds throttled, by cause. Each is counted alone, so they may overlap.
struct ThrottledSeconds {
  double power = 0;
  double thermal = 0;
  double any = 0;
};

/// Time spent throttled: from the driver's counters, or failing those from the reasons seen at each sample.
class ThrottleMeter {
 public:
  explicit ThrottleMeter(double start) : timeline_(start) {}

  /// Gives the seconds since the last call. A counter is expensive, so it is read only where its cause may have acted.
  ThrottledSeconds advance(const nvidia::Device& device, double now, std::uint64_t reasons, bool was_near_power_limit);
  /// Extends it over time that was not measured, and forgets the counters, which went on meanwhile.
  void skip(double until);
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }

 private:
  struct Counter {
    Reading<double> seconds;
    Backoff retry;
  };

  Timeline timeline_;
  std::uint64_t seen_before_ = 0;
  std::map<std::uint64_t, Counter> counters_;
};

}  // namespace gpufacts::track
