#pragma once

#include <map>

#include "model/snapshot.hpp"
#include "track/energy_meter.hpp"

namespace gpufacts::track {

/// The readings that are summed over time, so that two samples give their mean over the time between.
enum Channel : std::uint8_t {
  gpu_utilization,
  memory_utilization,
  graphics_activity,
  sm_activity,
  occupancy,
  tensor_activity,
  fp32_activity,
  fp64_activity,
  memory_activity,
  pcie_rx,
  pcie_tx,
  sm_clock,
  // Those above are fields; those below come from the meters.
  power,
  throttled,
  throttled_by_power,
  throttled_by_heat,
  channel_count,
};

inline constexpr std::array<GpuKey, power> channel_fields{
    "utilization.gpu", "utilization.memory", "activity.graphics", "activity.sm",     "activity.occupancy",
    "activity.tensor", "activity.fp32",      "activity.fp64",     "activity.memory", "pcie.rx",
    "pcie.tx",         "clocks.current.sm"};

struct Xid {
  int code;
  std::chrono::system_clock::time_point time;
};

/// A GPU at one moment, and its running sums since the sampler began.
struct Sample {
  double time = 0;  ///< In steady seconds.
  Gpu gpu;
  std::array<Integral, channel_count> sums{};
  /// When each kind of throttling was last seen, by Throttle's order.
  std::array<double, 4> throttle_seen_at{};

  double energy_time = 0;  ///< How far the sum of power reaches.
  Energy energy_quality;
  std::optional<Missing> energy_trouble;
  std::vector<PowerStep> new_power;

  Reading<std::map<int, std::uint64_t>> xid_counts;
  std::vector<Xid> recent_xids;
  Reading<std::vector<unsigned>> nearest_cpus;

  /// For a GPU that gives no sample.
  static Sample absent(unsigned index, const Missing& why);
};

/// What happened between two samples of one GPU.
class Interval {
 public:
  Interval(const Sample& from, const Sample& to) : from_(from), to_(to) {}

  [[nodiscard]] double seconds() const { return to_.time - from_.time; }
  Reading<double> mean(Channel channel) const;
  /// Bytes for a rate of bytes, seconds for throttling.
  Reading<double> sum(Channel channel) const;
  Reading<Energy> energy() const;
  Reading<Throttle> main_throttle() const;

 private:
  Reading<Integral> integral(Channel channel) const;

  const Sample& from_;
  const Sample& to_;
};

}  // namespace gpufacts::track
