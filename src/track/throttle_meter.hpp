#pragma once

#include "nvidia/nvml.hpp"
#include "track/timeline.hpp"

namespace gpufacts::track {

/// Seconds throttled, by cause. Each is counted alone, so they may overlap.
struct ThrottledSeconds {
  double power = 0;
  double thermal = 0;
  double any = 0;
};

/// Time spent throttled: from the driver's counters, or failing those from the reasons seen at each sample.
class ThrottleMeter {
 public:
  ThrottleMeter(nvml::Handle device, double start) : device_(device), timeline_(start) {}

  /// Gives the seconds since the last call. A counter is dear, so it is read only where its cause may have acted.
  Reading<ThrottledSeconds> advance(double now, const Reading<std::int64_t>& reasons, bool was_near_power_limit);
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }

 private:
  struct Cause {
    std::uint64_t bit;
    nvml::FieldId counter;
    Reading<double> counted{};
  };
  double seconds_of(Cause& cause, std::uint64_t seen_now, bool is_suspected, double span);

  nvml::Handle device_;
  Timeline timeline_;
  std::uint64_t seen_before_ = 0;
  std::array<Cause, 4> causes_ = initial_causes();
  static std::array<Cause, 4> initial_causes();
};

}  // namespace gpufacts::track
