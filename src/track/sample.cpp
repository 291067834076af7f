#include "track/sample.hpp"

#include <algorithm>

#include "base/time.hpp"

namespace gpufacts {

std::string_view to_string(EnergyMethod method) noexcept {
  return method == EnergyMethod::power_samples ? "power samples"
         : method == EnergyMethod::counter     ? "counter"
                                               : "polled power";
}

std::string_view to_string(Throttle reason) noexcept {
  constexpr std::array<std::string_view, 5> names{"power", "thermal", "idle", "other", "none"};
  return names[std::min(static_cast<std::size_t>(reason), names.size() - 1)];
}

namespace track {

Sample Sample::absent(unsigned index, const Missing& why) {
  Sample sample;
  sample.time = sample.energy_time = steady_seconds();
  sample.gpu.set("index", index);
  sample.gpu.set_fault(why);
  sample.gpu.fill(Scope::gpu, FieldSet::of(Scope::gpu), why);
  sample.gpu.processes = why;
  sample.energy_trouble = why;
  sample.xid_counts = why;
  sample.nearest_cpus = why;
  return sample;
}

Reading<Integral> Interval::integral(Channel channel) const {
  const Integral change = to_.sums.at(channel) - from_.sums.at(channel);
  if (change.seconds > 0) return change;
  if (channel == power && to_.energy_trouble) return *to_.energy_trouble;
  const Reading<Value>& newest =
      to_.gpu[channel < power ? channel_fields.at(channel) : GpuKey("clocks_event_reasons.active")];
  if (channel != power && !newest) return newest.missing();
  return to_.gpu.fault().value_or(Missing{Reason::no_data, "no new sample"});
}

Reading<double> Interval::mean(Channel channel) const {
  return integral(channel).map([](const Integral& change) { return change.value / change.seconds; });
}

Reading<double> Interval::sum(Channel channel) const { return integral(channel).map(&Integral::value); }

Reading<Energy> Interval::energy() const {
  return integral(power).map([&](const Integral& change) {
    Energy energy = to_.energy_quality;
    energy.joules = change.value;
    const double unmeasured = to_.energy_time - from_.energy_time - change.seconds;
    energy.unmeasured_seconds = unmeasured > 1e-3 ? unmeasured : 0;
    return energy;
  });
}

Reading<Throttle> Interval::main_throttle() const {
  return to_.gpu["clocks_event_reasons.active"].map([&](const Value&) {
    const auto* seen = std::find_if(to_.throttle_seen_at.begin(), to_.throttle_seen_at.end(),
                                    [&](double time) { return time > from_.time || time == to_.time; });
    return static_cast<Throttle>(seen - to_.throttle_seen_at.begin());
  });
}

}  // namespace track
}  // namespace gpufacts
