#pragma once

#include <functional>

#include "profile/time_tally.hpp"

namespace gpufacts::profile {

/// Seconds, by what the host was doing.
class Split {
 public:
  void add(const Activity& activity, double seconds) {
    if (seconds > 0) seconds_[activity] += seconds;
  }
  void add(const Split& other);
  [[nodiscard]] double total() const;
  /// In the same proportions. Without any, it all goes to no stack.
  [[nodiscard]] Split scaled_to(double new_total) const;

  [[nodiscard]] auto begin() const { return seconds_.begin(); }
  [[nodiscard]] auto end() const { return seconds_.end(); }

 private:
  std::map<Activity, double> seconds_;
};

/// The GPU's idle time over the whole of a tally, traced or not.
struct IdleEstimate {
  /// Gaps in which the host was merely too slow at launching.
  Split brief;
  /// Longer gaps, and any while the host was held up.
  Split longer;
  /// The most that tracing may have caused, where no untraced time tells.
  double tracing = 0;
  /// No idle time, but no kernel ran.
  double only_copying = 0;
};

/// How an activity is judged.
struct Judgement {
  /// Activities of one group, such as those of one line, are taken to leave the GPU equally idle.
  std::uint64_t group;
  /// Whether the GPU's gaps and copies are its doing whatever their length, as a checkpoint's are.
  bool holds_up_the_host;
};

IdleEstimate estimate_idle_time(const TimeTally& tally, const std::function<Judgement(const Activity&)>& judge,
                                double seconds_of_tracing);

}  // namespace gpufacts::profile
