#pragma once

#include <optional>

#include <gpufacts/tracker.hpp>

#include "nvidia/nvml.hpp"
#include "track/timeline.hpp"

namespace gpufacts::track {

/// Mean power up to a time, since the step before.
struct PowerStep {
  double time;
  double watts;
};

/// A GPU's energy over time, by the finest method that works. A method that fails gives way to the next for good.
class EnergyMeter {
 public:
  EnergyMeter(nvml::Handle device, double start);

  /// Brings the timeline as near to now as the driver allows, and gives what was added.
  std::vector<PowerStep> advance();

  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  /// The method, resolution and scope of its figures; or why the newest span has none.
  Reading<Energy> quality() const;
  /// The longest time that may pass between two calls of advance().
  [[nodiscard]] double longest_pause() const;

 private:
  struct CounterReading {
    double time;
    double joules;
  };
  Reading<CounterReading> read_counter() const;
  void advance_by_samples();
  void advance_by_counter();
  void advance_by_polling();
  void check_samples_against_counter();
  void fall_back();
  void account(double until, const Reading<double>& watts);

  nvml::Handle device_;
  Reading<double> ceiling_;
  bool counter_includes_cpu_;
  EnergyMethod method_ = EnergyMethod::power_samples;
  Timeline timeline_;
  std::vector<PowerStep> added_;
  std::optional<Missing> trouble_;
  double resolution_ = 0;
  double ring_seconds_ = 2;
  Reading<CounterReading> counter_;
  double check_every_ = 2;
  double next_check_ = 0;
};

}  // namespace gpufacts::track
