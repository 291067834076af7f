#pragma once

#include "model/recording.hpp"

namespace gpufacts {

/// A stream of the tiniest kernels still reads more than this.
inline constexpr double fully_idle_share = 0.015;

/// The share of an interval in which the GPU ran kernels. Nothing where that was not measured.
std::optional<double> kernel_share(const Interval& interval);

/// A recording from its first work to its last, so that a program's start-up does not pass for idle gaps.
/// Time that was not measured is neither work nor idleness. Shares run from 0 to 1.
class WorkingSpan {
 public:
  explicit WorkingSpan(const Recording& recording, double earliest_start = 0);

  [[nodiscard]] const Recording& recording() const { return recording_; }
  [[nodiscard]] bool has_work() const { return has_work_; }
  /// Whether it was measured all along, and did no work.
  [[nodiscard]] bool was_idle() const;
  [[nodiscard]] const Interval& span() const { return span_; }

  // Of the measured time in the span.
  [[nodiscard]] double busy() const { return busy_; }
  /// Whether the idle time is mostly in gaps that fill whole intervals, as far as the samples can tell.
  [[nodiscard]] bool has_long_gaps() const { return idle_in_long_gaps_ >= idle_in_short_gaps_; }
  /// The seconds before the span that are known to have had next to no work.
  [[nodiscard]] double measured_before() const { return measured_before_; }

  // Coverage is held against the span and all unmeasured time outside it, which may have been work too.
  [[nodiscard]] double busy_coverage() const;
  [[nodiscard]] double coverage(const Integral& sum) const;
  [[nodiscard]] double coverage(GpuKey key) const { return coverage(span_.sums[key]); }
  /// Nothing where too little was measured for the mean to stand for the work.
  [[nodiscard]] std::optional<double> mean(const Integral& sum) const;
  [[nodiscard]] std::optional<double> mean(GpuKey key) const { return mean(span_.sums[key]); }
  /// Of a field in percent.
  [[nodiscard]] std::optional<double> share(GpuKey key) const;

  /// In bytes a second, in the busier direction.
  [[nodiscard]] double traffic() const;
  /// Of the link's rate in theory.
  [[nodiscard]] double share_of_link() const { return link_rate_ > 0 ? traffic() / link_rate_ : 0; }
  /// Of what the link can carry.
  [[nodiscard]] double link_load() const;
  /// The share of the time that copies took.
  [[nodiscard]] double copying() const;

 private:
  [[nodiscard]] double busy_seconds_from(std::size_t first) const;
  [[nodiscard]] bool is_fully_idle(std::size_t index) const;
  [[nodiscard]] bool may_touch_a_long_gap(std::size_t index) const;
  [[nodiscard]] std::size_t lingering_intervals() const;

  const Recording& recording_;
  double link_rate_;
  double longest_timely_interval_;
  Interval span_;
  bool has_work_ = false;
  double busy_ = 0;
  double idle_in_long_gaps_ = 0;
  double idle_in_short_gaps_ = 0;
  double measured_before_ = 0;
  double measured_inside_ = 0;
  double unmeasured_outside_ = 0;
};

}  // namespace gpufacts
