#pragma once

#include <optional>

#include "base/backoff.hpp"
#include "nvidia/device.hpp"
#include "track/timeline.hpp"

namespace gpufacts::track {

/// A GPU's energy over time, by the finest method that works. A method that fails gives way to the next, and is tried
/// again later.
class EnergyMeter {
 public:
  explicit EnergyMeter(double start) : timeline_(start) { state_.until = start; }

  /// Brings the timeline as near to now as the driver allows.
  void advance(const nvidia::Device& device);
  /// Extends it over time without a GPU. The next advance starts afresh.
  void skip(double until, const Missing& why);
  /// When advance() must next be called, in steady seconds.
  [[nodiscard]] double next_poll() const;

  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  [[nodiscard]] const EnergyState& state() const { return state_; }
  /// What was added since the last call.
  std::vector<PowerStep> take_steps() { return std::exchange(steps_, {}); }

 private:
  struct CounterReading {
    double time;
    double joules;
  };
  Reading<CounterReading> read_counter() const;
  void read_board();
  void use(EnergyMethod method);
  void fall_back();
  void account(double until, const Reading<double>& watts);
  [[nodiscard]] bool agree(double sampled_watts, double counted_watts, double seconds) const;

  void advance_by_samples();
  void check_samples_against_counter();
  void advance_by_counter();
  void advance_by_polling();
  void try_finer_methods();
  [[nodiscard]] bool samples_work_again() const;
  [[nodiscard]] bool counter_works_again();

  std::optional<nvidia::Device> device_;
  Reading<double> ceiling_;
  bool counter_includes_cpu_ = false;

  Timeline timeline_;
  EnergyState state_;
  std::vector<PowerStep> steps_;
  double advanced_at_ = 0;

  EnergyMethod method_ = EnergyMethod::power_samples;
  double method_since_ = 0;
  double resolution_ = 0;
  double ring_seconds_ = 0;
  Reading<CounterReading> counter_;
  double check_every_ = 0;
  double next_check_ = 0;
  bool samples_were_wrong_ = false;
  Backoff finer_retry_;
};

}  // namespace gpufacts::track
