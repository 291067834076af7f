#pragma once

#include <deque>

#include "model/outage.hpp"

namespace gpufacts {

/// An interval of a recording. Times are seconds since its start.
struct Interval {
  double start = 0;
  double end = 0;
  Sums sums{};
  std::optional<double> peak_memory{};
  std::optional<double> hottest{};

  [[nodiscard]] double seconds() const { return end - start; }
  /// Over the time that was measured.
  [[nodiscard]] std::optional<double> mean(GpuKey key) const { return sums[key].mean(); }
  /// Takes in the interval that follows it.
  void absorb(const Interval& next);
};

/// A compute process that was on the GPU at some time.
struct SeenProcess {
  enum class Owner { us, someone_else, unknown };

  Process process;
  Owner owner = Owner::unknown;
  bool was_there_before = false;
};

/// What one GPU did over a span of time. However long that is, intervals and power steps merge to stay few.
struct Recording {
  Gpu gpu;  ///< At the end.
  /// They cover the whole span, measured or not.
  std::vector<Interval> intervals;
  std::vector<PowerStep> power_steps;
  /// The last minutes of them, never merged.
  std::deque<PowerStep> recent_power;
  Reading<Energy> energy;
  std::vector<Outage> outages;

  bool was_busy_before = false;
  Reading<std::vector<SeenProcess>> processes;
  Reading<XidCounts> xid_counts;

  /// False for a file that holds only the means, which are then its one interval.
  bool has_timeline = true;
  /// False for such a file that does not say how much of the time its means cover.
  bool has_coverage = true;

  [[nodiscard]] Interval whole() const;
  /// Over the time that its energy covers.
  Reading<double> mean_power() const;
  Reading<double> peak_memory() const;
  /// The seconds in which this source, or the whole GPU, failed.
  [[nodiscard]] double seconds_without(const Source& source) const;

  // Of an interval of it: a sum that covers some time, or the reason for none.
  Reading<Integral> integral(const Interval& interval, const Field& field) const;
  Reading<Integral> energy_in(const Interval& interval) const;
  Reading<Integral> throttled(const Interval& interval, Integral Sums::*cause) const;
};

}  // namespace gpufacts
