#include "analysis/gpu_state.hpp"

#include "analysis/working_span.hpp"

namespace gpufacts {
namespace {

// Readings in percent. A kernel that waits for another rank shows full utilisation, no memory traffic, and a power
// near that of rest.
constexpr double least_utilization_of_a_spin = 90;
constexpr double most_memory_use_of_a_spin = 1;
constexpr double most_tensor_use_of_a_spin = 0.1;
/// Even a kernel of a few blocks keeps the arithmetic units of its own SMs busier than this share.
constexpr double most_arithmetic_of_spinning_sms = 0.04;
/// A waiting kernel has one block on each of its SMs. Contended atomics move as little, but fill them.
constexpr double most_occupancy_of_a_spin = 30;
constexpr double most_power_share_of_a_spin = 0.5;
/// In bytes a second.
constexpr double most_traffic_of_a_spin = 2e9;
// A kernel that polls the host's memory reads 6 GB/s over PCIe, and its requests add an eighth of that the other way.
// Unlike a transfer, it leaves the GPU's own memory alone.
constexpr double most_requests_of_polling = 0.25;
constexpr double most_memory_activity_of_polling = 0.02;

bool moves_data(const Interval& interval) {
  const auto mean = [&](GpuKey key) { return interval.mean(key).value_or(0); };
  const bool sends = mean("pcie.tx") > std::max(most_traffic_of_a_spin, most_requests_of_polling * mean("pcie.rx"));
  const bool receives =
      mean("pcie.rx") > most_traffic_of_a_spin && mean("activity.memory") > most_memory_activity_of_polling;
  return sends || receives || mean("nvlink.rx") > most_traffic_of_a_spin;
}

bool shows_work(const Interval& interval, const Gpu& gpu) {
  const auto mean = [&](GpuKey key) { return interval.mean(key).value_or(0); };
  const double arithmetic = mean("activity.fp16") + mean("activity.fp32") + mean("activity.fp64");
  const double watts = interval.sums.energy.mean().value_or(gpu.number("power.draw").value_or(0));
  const Reading<double> limit = gpu.number("power.default_limit");
  return std::max(mean("utilization.memory"), mean("activity.memory")) > most_memory_use_of_a_spin ||
         mean("activity.tensor") > most_tensor_use_of_a_spin ||
         arithmetic > most_arithmetic_of_spinning_sms * std::max(mean("activity.sm"), 1.0) ||
         mean("activity.occupancy") > most_occupancy_of_a_spin || moves_data(interval) ||
         (limit && watts > most_power_share_of_a_spin * *limit);
}

}  // namespace

GpuState state_in(const Interval& interval, const Gpu& gpu) {
  const std::optional<double> kernels = kernel_share(interval);
  if (!kernels) return GpuState::unknown;
  if (*kernels < fully_idle_share) return GpuState::idle;
  if (100 * *kernels < least_utilization_of_a_spin || shows_work(interval, gpu)) return GpuState::working;
  return interval.mean("utilization.memory") || interval.mean("activity.memory") ? GpuState::spinning
                                                                                 : GpuState::unknown;
}

double spinning_share(const Recording& recording) {
  double measured = 0;
  double spinning = 0;
  for (const Interval& interval : recording.intervals) {
    const GpuState state = state_in(interval, recording.gpu);
    if (state != GpuState::unknown) measured += interval.seconds();
    if (state == GpuState::spinning) spinning += interval.seconds();
  }
  return measured > 0 ? spinning / measured : 0;
}

}  // namespace gpufacts
