#pragma once

#include <algorithm>

#include "base/time.hpp"

namespace gpufacts::track {

/// Places a GPU's times on the steady clock, without ever waiting for the GPU. An event happens after the call that
/// recorded it, and before it is first seen to have passed. The offset between the clocks is the least that fits.
class GpuClock {
 public:
  struct Event {
    double gpu_time;
    double earliest;  ///< On the steady clock, as is the next.
    double latest;
    /// It was not queued behind work, so it most likely happened at its earliest time.
    bool is_anchor = false;
  };

  double place(const Event& event) {
    // Only here may the offset fall, since only an anchor lifts it to the truth again.
    if (event.is_anchor) {
      offset_ -= fastest_drift * std::max(0.0, event.earliest - last_anchor_);
      last_anchor_ = event.earliest;
    }
    offset_ = std::min(std::max(offset_, event.earliest - event.gpu_time), event.latest - event.gpu_time);
    return event.gpu_time + offset_;
  }

 private:
  /// In seconds a second. Crystals differ by tens of millionths.
  static constexpr double fastest_drift = 2e-4;

  double offset_ = -never;
  double last_anchor_ = never;
};

}  // namespace gpufacts::track
