#include "model/sample.hpp"

#include <algorithm>
#include <cmath>

namespace gpufacts {

std::string_view to_string(EnergyMethod method) noexcept {
  switch (method) {
    case EnergyMethod::power_samples: return "power samples";
    case EnergyMethod::counter: return "counter";
    default: return "polled power";
  }
}

std::string_view to_string(Throttle reason) noexcept {
  constexpr std::array<std::string_view, 5> names{"power", "thermal", "idle", "other", "none"};
  return names[std::min(static_cast<std::size_t>(reason), names.size() - 1)];
}

Energy EnergyState::quality_since(double time) const {
  Energy quality;
  for (std::size_t method = 0; method < methods.size(); ++method) {
    const Use& use = methods.at(method);
    if (use.until <= time) continue;
    quality.method = static_cast<EnergyMethod>(method);
    quality.resolution = std::max(quality.resolution, use.resolution);
    quality.includes_cpu |= use.includes_cpu;
  }
  return quality;
}

Energy EnergyState::newest_quality() const { return quality_since(std::nextafter(measured_until(), 0.0)); }

double EnergyState::measured_until() const { return std::ranges::max(methods, {}, &Use::until).until; }

Sample Sample::while_hung(double now) const {
  const Missing silence{Reason::timed_out};
  Sample sample = *this;
  sample.time = wall_time();
  sample.silent_seconds += now - clock;
  sample.clock = sample.energy.until = now;
  sample.gpu.withdraw_moving_readings(silence);
  sample.delay.reset();
  sample.new_power.clear();
  sample.energy.trouble = sample.xid_trouble = silence;
  return sample;
}

Sample Sample::never_answered(const GpuId& id, const FieldSet& wanted, double since) {
  Sample sample{.clock = since};
  sample.gpu.set("index", id.index);
  if (!id.uuid.empty()) sample.gpu.set("uuid", id.uuid);
  sample.gpu.fill(Scope::gpu, wanted, {Reason::timed_out});
  return sample.while_hung(steady_seconds());
}

Reading<XidCounts> Sample::xids() const {
  return xid_counts.empty() && xid_trouble ? Reading<XidCounts>(*xid_trouble) : xid_counts;
}

Missing SampleDelta::why_unmeasured(const std::optional<Missing>& newest_trouble) const {
  if (newest_trouble) return *newest_trouble;
  if (&from_ != &to_ && to_.delay) return *to_.delay;
  return {Reason::no_data, "no new sample"};
}

Reading<Integral> SampleDelta::integral(const Field& field) const {
  const Integral change = to_.sums.of(field) - from_.sums.of(field);
  if (change.seconds > 0) return change;
  return why_unmeasured(why_missing(to_.gpu.get(field)));
}

Reading<double> SampleDelta::mean(const Field& field) const {
  return integral(field).map([&](const Integral& change) { return mean_over(change, seconds(), field.unit); });
}

Reading<Energy> SampleDelta::energy() const {
  const Integral change = to_.sums.energy - from_.sums.energy;
  if (change.seconds <= 0) return why_unmeasured(to_.energy.trouble);
  Energy energy = to_.energy.quality_since(from_.energy.measured_until());
  energy.joules = change.value;
  energy.unmeasured_seconds = change.unmeasured_of(to_.energy.until - from_.energy.until);
  return energy;
}

Reading<double> SampleDelta::mean_power() const {
  const std::optional<double> watts = (to_.sums.energy - from_.sums.energy).mean();
  return watts ? Reading<double>(*watts) : why_unmeasured(to_.energy.trouble);
}

Reading<Integral> SampleDelta::throttled(Integral Sums::*cause) const {
  const Integral change = to_.sums.*cause - from_.sums.*cause;
  if (change.seconds > 0) return change;
  return why_unmeasured(why_missing(to_.gpu["clocks_event_reasons.active"]));
}

Reading<Throttle> SampleDelta::main_throttle() const {
  return to_.gpu["clocks_event_reasons.active"].map([&](const Value&) {
    const auto was_seen = [&](double time) { return time > from_.clock || time == to_.clock; };
    const auto* gravest = std::find_if(to_.throttle_seen_at.begin(), to_.throttle_seen_at.end(), was_seen);
    return static_cast<Throttle>(gravest - to_.throttle_seen_at.begin());
  });
}

}  // namespace gpufacts
