#include "track/throttle_meter.hpp"

#include <algorithm>

#include "model/throttle.hpp"

namespace gpufacts::track {

ThrottledSeconds ThrottleMeter::advance(const nvidia::Device& device, double now, std::uint64_t reasons,
                                        bool was_near_power_limit) {
  const double span = now - timeline_.end();
  const std::uint64_t suspected = reasons | seen_before_ | (was_near_power_limit ? throttle::power_cap : 0);
  const auto seconds_of = [&](std::uint64_t cause) {
    const double by_reasons = (reasons & cause) != 0 ? span : 0;
    Counter& counter = counters_[cause];
    const bool is_worth_reading = counter.seconds ? (suspected & cause) != 0 : counter.retry.is_due(now);
    if (!is_worth_reading) return by_reasons;
    const Reading<double> before = std::exchange(counter.seconds, device.throttled_seconds(cause));
    counter.retry.note(counter.seconds.has_value(), now);
    if (before && counter.seconds && *counter.seconds > *before) return std::min(*counter.seconds - *before, span);
    // Some drivers answer with a counter that never moves.
    const bool counter_says_no = before && counter.seconds && (seen_before_ & cause) == 0;
    return counter_says_no ? 0 : by_reasons;
  };

  ThrottledSeconds seconds;
  seconds.power = std::max(seconds_of(throttle::power_cap), seconds_of(throttle::power_brake));
  seconds.thermal = std::max(seconds_of(throttle::thermal_cap), seconds_of(throttle::thermal_slowdown));
  seconds.any = (reasons & throttle::hardware_slowdown) != 0 ? span : std::min(seconds.power + seconds.thermal, span);
  timeline_.add(now, seconds.any);
  seen_before_ = reasons;
  return seconds;
}

void ThrottleMeter::skip(double until) {
  timeline_.skip(until);
  seen_before_ = 0;
  counters_.clear();
}

}  // namespace gpufacts::track
