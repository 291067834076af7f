#include "model/recording.hpp"

namespace gpufacts {
namespace {

template <class T>
Reading<Integral> measured_or_why_not(const Integral& sum, const Reading<T>& last_reading) {
  if (sum.seconds > 0) return sum;
  return why_missing(last_reading).value_or(Missing{Reason::no_data});
}

}  // namespace

void Interval::absorb(const Interval& next) {
  end = next.end;
  sums.add(next.sums);
  peak_memory = std::max(peak_memory, next.peak_memory);
  hottest = std::max(hottest, next.hottest);
}

Interval Recording::whole() const {
  Interval all;
  for (const Interval& interval : intervals) all.absorb(interval);
  return all;
}

Reading<double> Recording::mean_power() const {
  return energy.map(
      [&](const Energy& figure) { return figure.joules / (whole().seconds() - figure.unmeasured_seconds); });
}

Reading<double> Recording::peak_memory() const {
  const std::optional<double> highest = whole().peak_memory;
  return highest ? *highest : gpu.number("memory.used");
}

double Recording::seconds_without(const Source& source) const {
  double seconds = 0;
  for (const Outage& outage : outages) {
    if (outage.source == source || outage.source == whole_gpu) seconds += outage.seconds;
  }
  return seconds;
}

Reading<Integral> Recording::integral(const Interval& interval, const Field& field) const {
  return measured_or_why_not(interval.sums.of(field), gpu.get(field));
}

Reading<Integral> Recording::energy_in(const Interval& interval) const {
  return measured_or_why_not(interval.sums.energy, energy);
}

Reading<Integral> Recording::throttled(const Interval& interval, Integral Sums::*cause) const {
  return measured_or_why_not(interval.sums.*cause, gpu["clocks_event_reasons.active"]);
}

}  // namespace gpufacts
