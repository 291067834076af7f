#include "model/throttle.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts::throttle {

std::string describe(std::uint64_t mask) {
  if (mask == 0) return "none";
  if (mask == idle) return "idle";
  // The general bit accompanies both of its named causes.
  if ((mask & (power_brake | thermal_slowdown)) != 0) mask &= ~hardware_slowdown;
  mask &= ~idle;

  constexpr std::array<std::pair<std::uint64_t, std::string_view>, 8> names{{
      {power_brake, "power brake"},
      {thermal_slowdown, "thermal slowdown"},
      {hardware_slowdown, "hardware slowdown"},
      {thermal_cap, "thermal cap"},
      {power_cap, "power cap"},
      {sync_boost, "sync boost"},
      {clock_setting, "clock setting"},
      {display_setting, "display clock"},
  }};
  std::vector<std::string> reasons;
  for (const auto& [bit, name] : names) {
    if ((mask & bit) != 0) reasons.emplace_back(name);
    mask &= ~bit;
  }
  if (mask != 0) reasons.push_back(formatted("reason 0x{:X}", mask));
  return join(reasons, ", ");
}

}  // namespace gpufacts::throttle
