#include "profile/step_work.hpp"

#include <cmath>

#include "catalog/operators.hpp"

namespace gpufacts::profile {
namespace {

/// With the sizes of less of the products' time than this, their sum would say too little.
constexpr double least_counted_share = 0.8;
/// Below this, the tensor cores are not what the program computes with.
constexpr double least_tensor_activity = 0.01;

std::optional<double> mean_in(const TimeSpan& span, const Recording& recording, GpuKey key) {
  Integral sum;
  for (const Interval& interval : recording.intervals) {
    if (span.overlap_with(interval.start, interval.end) > interval.seconds() / 2) sum += interval.sums[key];
  }
  return sum.coverage_of(span.seconds()) >= least_coverage ? sum.mean() : std::nullopt;
}

/// The tensor cores' activity x the SMs' clock / the clock that the peak assumes.
Reading<double> estimated_share_of_peak(const TimeSpan& span, const Recording& recording) {
  const std::optional<double> percent = mean_in(span, recording, "activity.tensor");
  const std::optional<double> clock = mean_in(span, recording, "clocks.current.sm");
  if (!percent || !clock)
    return Missing{Reason::no_data, "neither the products' sizes nor the tensor activity are known"};
  if (*percent / 100 < least_tensor_activity) {
    return Missing{Reason::no_data, "the kernels' work is unknown, and they hardly use the tensor cores"};
  }
  return recording.gpu.number("peak.tensor.clock").map([&](double rated) { return *percent / 100 * *clock / rated; });
}

}  // namespace

void add_work(Step& step, const Phase& phase, double steps_in_phase, const Recording& recording) {
  std::map<std::string, double> flops_by_type;
  double kernels = 0;
  double counted_seconds = 0;
  double uncounted_seconds = 0;
  for (const OperatorUse& use : phase.operators) {
    for (const OperatorUse::Kernel& kernel : use.kernels) {
      if (kernel.kind.transfer == Transfer::none) kernels += kernel.count;
    }
    const KernelKind& kind = use.kernels.front().kind;
    const bool is_unknown = kind.kernel_class == KernelClass::other && use.sizes.empty();
    if (use.flops) {
      flops_by_type[use.type] += *use.flops / steps_in_phase;
      counted_seconds += use.seconds;
    } else if (kind.has_arithmetic() || is_unknown) {
      uncounted_seconds += use.seconds;
    }
  }
  step.kernels = std::llround(kernels / steps_in_phase);
  if (phase.operators.empty()) return;
  step.flops_coverage = 1 - uncounted_seconds / phase.kernel_seconds();
  if (counted_seconds == 0 && uncounted_seconds == 0) {
    step.flops = step.share_of_peak = Missing{Reason::no_data, "it has no products, convolutions or attention"};
    return;
  }
  if (counted_seconds < least_counted_share * (counted_seconds + uncounted_seconds)) {
    step.flops = Missing{Reason::no_data, "the sizes of too many kernels are unknown"};
    step.share_of_peak = estimated_share_of_peak(step.span, recording);
    step.is_estimate = step.share_of_peak.has_value();
    return;
  }
  // Each type counts against its own peak.
  step.flops = step.share_of_peak = 0.0;
  double most_flops = 0;
  for (const auto& entry : flops_by_type) {
    const double flops = entry.second;
    step.flops = *step.flops + flops;
    step.share_of_peak = combine(step.share_of_peak, catalog::peak_for(recording.gpu, entry.first),
                                 [&](double share, double peak) { return share + flops / peak / step.seconds; });
    if (flops > most_flops) step.peak_type = entry.first;
    most_flops = std::max(most_flops, flops);
  }
}

Reading<double> energy_of(const Step& step, const Recording& recording) {
  Integral energy;
  for (const PowerStep& power : recording.power_steps) {
    const double overlap = step.span.overlap_with(power.start, power.end);
    energy += {power.watts * overlap, overlap};
  }
  if (energy.seconds <= 0) return why_missing(recording.energy).value_or(Missing{Reason::no_data});
  return mean_over(energy, step.span.seconds(), Unit::watts).map([&](double watts) { return watts * step.seconds; });
}

}  // namespace gpufacts::profile
