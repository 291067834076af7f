#include "track/throttle_meter.hpp"

#include <algorithm>

#include "model/throttle.hpp"
#include "nvidia/nvml_queries.hpp"

namespace gpufacts::track {

std::array<ThrottleMeter::Cause, 4> ThrottleMeter::initial_causes() {
  return {{{throttle::power_cap, nvml::power_cap_time},
           {throttle::power_brake, nvml::power_brake_time},
           {throttle::thermal_cap, nvml::thermal_cap_time},
           {throttle::thermal_slowdown, nvml::thermal_slowdown_time}}};
}

double ThrottleMeter::seconds_of(Cause& cause, std::uint64_t seen_now, bool is_suspected, double span) {
  const double by_reasons = (seen_now & cause.bit) != 0 ? span : 0;
  const bool may_have_acted = is_suspected || ((seen_now | seen_before_) & cause.bit) != 0;
  if (!cause.counted.is(Reason::not_read) && !(cause.counted && may_have_acted)) return by_reasons;
  const Reading<double> before = std::exchange(cause.counted, nvml::get_throttled_seconds(device_, cause.counter));
  // Some drivers answer with a counter that never moves.
  if (!before || !cause.counted || *cause.counted <= *before) return (seen_before_ & cause.bit) != 0 ? by_reasons : 0;
  return std::min(*cause.counted - *before, span);
}

Reading<ThrottledSeconds> ThrottleMeter::advance(double now, const Reading<std::int64_t>& reasons,
                                                 bool was_near_power_limit) {
  const double span = now - timeline_.end();
  if (!reasons) {
    timeline_.skip(now);
    return reasons.missing();
  }
  const auto seen = static_cast<std::uint64_t>(*reasons);
  const double capped = seconds_of(causes_[0], seen, was_near_power_limit, span);
  ThrottledSeconds seconds;
  seconds.power = std::max(capped, seconds_of(causes_[1], seen, false, span));
  seconds.thermal = std::max(seconds_of(causes_[2], seen, false, span), seconds_of(causes_[3], seen, false, span));
  seconds.any = (seen & throttle::hardware_slowdown) != 0 ? span : std::min(seconds.power + seconds.thermal, span);
  timeline_.add(now, seconds.any);
  seen_before_ = seen;
  return seconds;
}

}  // namespace gpufacts::track
