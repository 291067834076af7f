#include "track/energy_meter.hpp"

#include <algorithm>
#include <cmath>

#include "base/time.hpp"
#include "catalog/derive.hpp"
#include "nvidia/nvml_queries.hpp"

namespace gpufacts::track {
namespace {

constexpr double counter_step = 0.1;

bool is_permanent(const Missing& why) {
  return why.reason == Reason::not_supported || why.reason == Reason::driver_too_old ||
         why.reason == Reason::no_permission;
}

// The driver stamps samples with the wall clock, which can step. Only the last run of rising times is on today's clock.
Reading<std::vector<PowerStep>> recent_samples(nvml::Handle device) {
  return nvml::get_power_samples(device).map([](const std::vector<nvml::PowerSample>& ring) {
    const double now = steady_seconds();
    const double offset =
        now - std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
    std::vector<PowerStep> steps;
    for (const nvml::PowerSample& sample : ring) {
      const double time = static_cast<double>(sample.microseconds) / 1e6 + offset;
      if (time > now + 0.05) continue;
      if (!steps.empty() && time < steps.back().time) steps.clear();
      steps.push_back({time, sample.watts});
    }
    return steps;
  });
}

double median_gap(const std::vector<PowerStep>& steps) {
  std::vector<double> gaps;
  for (std::size_t i = 1; i < steps.size(); ++i) gaps.push_back(steps[i].time - steps[i - 1].time);
  const auto middle = gaps.begin() + static_cast<std::ptrdiff_t>(gaps.size() / 2);
  std::nth_element(gaps.begin(), middle, gaps.end());
  return *middle;
}

bool is_grace_module(nvml::Handle device) {
  return nvml::get(nvml::DeviceGetC2cModeInfoV, device).value_or(0) != 0 ||
         nvml::get_field(device, nvml::power_average, nvml::module_scope);
}

}  // namespace

EnergyMeter::EnergyMeter(nvml::Handle device, double start)
    : device_(device),
      ceiling_(nvml::get_power_ceiling(device)),
      counter_includes_cpu_(is_grace_module(device)),
      timeline_(start) {}

Reading<EnergyMeter::CounterReading> EnergyMeter::read_counter() const {
  return nvml::get(nvml::DeviceGetTotalEnergyConsumption, device_).map([](nvml::u64 millijoules) {
    return CounterReading{steady_seconds(), static_cast<double>(millijoules) / 1e3};
  });
}

void EnergyMeter::account(double until, const Reading<double>& watts) {
  if (until <= timeline_.end()) return;
  const bool covers_module = method_ == EnergyMethod::counter && counter_includes_cpu_;
  const Reading<double> plausible = watts.map([&](double value) -> Reading<double> {
    if (!(value > 0)) return Missing{Reason::implausible, "the sensor says 0 W"};
    return covers_module ? value : catalog::plausible_power(value, ceiling_);
  });
  trouble_ = plausible ? std::nullopt : std::optional(plausible.missing());
  if (!plausible) return timeline_.skip(until);
  timeline_.add(until, *plausible * (until - timeline_.end()));
  added_.push_back({until, *plausible});
}

void EnergyMeter::fall_back() {
  method_ = method_ == EnergyMethod::power_samples ? EnergyMethod::counter : EnergyMethod::polled_power;
  counter_ = Reason::not_read;
}

void EnergyMeter::advance_by_samples() {
  const Reading<std::vector<PowerStep>> steps = recent_samples(device_);
  if (steps && steps->size() > 1) {
    resolution_ = median_gap(*steps);
    ring_seconds_ = std::max(steps->back().time - steps->front().time, 0.4);
  }
  for (const PowerStep& step : steps.value_or({})) {
    // The ring overran, or the clock stepped.
    if (step.time - timeline_.end() > std::max(0.5, 5 * resolution_)) account(step.time - resolution_, Reason::no_data);
    account(step.time, step.watts);
  }
  const double now = steady_seconds();
  constexpr double patience = 1.5;
  if (steps.is(Reason::gpu_lost)) return account(now, steps.missing());
  if ((!steps && is_permanent(steps.missing())) || now - timeline_.end() > patience) return fall_back();
  if (now >= next_check_ && !counter_includes_cpu_) check_samples_against_counter();
}

void EnergyMeter::check_samples_against_counter() {
  const Reading<CounterReading> before = std::exchange(counter_, read_counter());
  // Each read costs 4 ms of CPU, so the checks grow rarer.
  next_check_ = !counter_ && is_permanent(counter_.missing()) ? HUGE_VAL : steady_seconds() + check_every_;
  check_every_ = std::min(2 * check_every_, 30.0);
  if (!before || !counter_ || counter_->joules <= before->joules) return;

  const double seconds = counter_->time - before->time;
  const double counted_watts = (counter_->joules - before->joules) / seconds;
  const Integral sampled = timeline_.between(before->time, counter_->time);
  if (!catalog::plausible_power(counted_watts, ceiling_)) return;
  const bool only_counter_is_sane = sampled.seconds == 0 && trouble_ && trouble_->reason == Reason::implausible;
  if (only_counter_is_sane) return fall_back();
  if (sampled.seconds < 0.9 * seconds) return;
  // The counter may be a step behind at either end.
  const double slack = 0.1 * counted_watts + counter_step * ceiling_.value_or(2 * counted_watts) / seconds;
  if (std::abs(sampled.value / sampled.seconds - counted_watts) > slack) fall_back();
}

void EnergyMeter::advance_by_counter() {
  // A whole step's energy over a shorter time would look like an implausible power, and be dropped.
  if (counter_ && steady_seconds() - counter_->time < counter_step) return;
  const Reading<CounterReading> now = read_counter();
  if (!now && !now.is(Reason::gpu_lost)) return fall_back();
  if (!now) return account(steady_seconds(), now.missing());
  if (!counter_) {
    // Polled power bridges the moment until there are two readings.
    advance_by_polling();
  } else if (now->joules < counter_->joules) {
    account(now->time, Missing{Reason::no_data, "the energy counter restarted"});
  } else if (now->joules > counter_->joules) {
    resolution_ = std::max(counter_step, now->time - counter_->time);
    account(now->time, (now->joules - counter_->joules) / (now->time - counter_->time));
  } else {
    constexpr double longest_standstill = 1.5;
    if (now->time - counter_->time > longest_standstill) fall_back();
    return;
  }
  counter_ = now;
}

void EnergyMeter::advance_by_polling() {
  const double now = steady_seconds();
  const Reading<double> instant = nvml::get_field(device_, nvml::power_instant);
  const Reading<double> milliwatts =
      instant ? instant : nvml::get(nvml::DeviceGetPowerUsage, device_).map([](unsigned value) { return 1.0 * value; });
  resolution_ = counter_step;
  constexpr double longest_bridge = 2.5;
  if (now - timeline_.end() > longest_bridge) account(now - counter_step, Reason::no_data);
  account(now, milliwatts.map([](double value) { return value / 1e3; }));
}

std::vector<PowerStep> EnergyMeter::advance() {
  if (method_ == EnergyMethod::power_samples) advance_by_samples();
  if (method_ == EnergyMethod::counter) advance_by_counter();
  if (method_ == EnergyMethod::polled_power) advance_by_polling();
  return std::exchange(added_, {});
}

Reading<Energy> EnergyMeter::quality() const {
  if (trouble_) return *trouble_;
  return Energy{0, method_, resolution_, 0, method_ == EnergyMethod::counter && counter_includes_cpu_};
}

double EnergyMeter::longest_pause() const {
  const bool is_hopeless = trouble_ && (is_permanent(*trouble_) || trouble_->reason == Reason::gpu_lost);
  if (method_ == EnergyMethod::polled_power && !is_hopeless) return counter_step;
  return method_ == EnergyMethod::power_samples ? ring_seconds_ / 2 : 1;
}

}  // namespace gpufacts::track
