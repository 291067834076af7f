#pragma once

#include <memory>
#include <vector>

#include "nvidia/nvml.hpp"

namespace gpufacts::nvml {

/// The GPU's performance monitor, from Hopper on: rates between two samples.
class Gpm {
 public:
  /// The driver refuses samples that are closer than 100 ms.
  static constexpr double shortest_interval = 0.11;

  /// Takes the first sample.
  explicit Gpm(Handle device);

  /// Why it is off for good, if it is.
  [[nodiscard]] const std::optional<Missing>& failure() const { return failure_; }
  /// One reading for each metric, over the time since the sample before.
  std::vector<Reading<double>> measure(const std::vector<GpmMetricId>& metrics);

 private:
  struct Release {
    void operator()(GpmSampleTag* sample) const { call(GpmSampleFree, sample); }
  };
  using Buffer = std::unique_ptr<GpmSampleTag, Release>;

  Handle device_;
  Buffer earlier_;
  Buffer later_;
  std::optional<Missing> failure_;
  int failures_in_a_row_ = 0;
};

}  // namespace gpufacts::nvml
