#pragma once

#include <deque>

#include "model/outage.hpp"

namespace gpufacts {

/// A stretch of a recording. Times are seconds since its start.
struct Stretch {
  double start = 0;
  double end = 0;
  Sums sums{};
  std::optional<double> peak_memory{};
  std::optional<double> hottest{};

  [[nodiscard]] double seconds() const { return end - start; }
  /// Over the time that was measured.
  [[nodiscard]] std::optional<double> mean(GpuKey key) const { return sums[key].mean(); }
  /// Takes in the stretch that follows it.
  void absorb(const Stretch& next);
};

/// A compute process that was on the GPU at some time.
struct SeenProcess {
  enum class Owner { us, someone_else, unknown };

  Process process;
  Owner owner = Owner::unknown;
  bool was_there_before = false;
};

/// What one GPU did over a span of time. However long that is, stretches and power steps merge to stay few.
struct Recording {
  Gpu gpu;  ///< At the end.
  /// They cover the whole span, measured or not.
  std::vector<Stretch> stretches;
  std::vector<PowerStep> power_steps;
  /// The last minutes of them, never merged.
  std::deque<PowerStep> recent_power;
  Reading<Energy> energy;
  std::vector<Outage> outages;

  bool was_busy_before = false;
  Reading<std::vector<SeenProcess>> processes;
  Reading<XidCounts> xid_counts;

  /// False for a file that holds only the means, which are then its one stretch.
  bool has_timeline = true;
  /// False for such a file that does not say how much of the time its means cover.
  bool has_coverage = true;

  [[nodiscard]] Stretch whole() const;
  /// Over the time that its energy covers.
  Reading<double> mean_power() const;
  Reading<double> peak_memory() const;
  /// The seconds in which this source, or the whole GPU, failed.
  [[nodiscard]] double seconds_without(const Source& source) const;

  // Of a stretch of it: a sum that covers some time, or the reason for none.
  Reading<Integral> integral(const Stretch& stretch, const Field& field) const;
  Reading<Integral> energy_in(const Stretch& stretch) const;
  Reading<Integral> throttled(const Stretch& stretch, Integral Sums::*cause) const;
};

}  // namespace gpufacts
