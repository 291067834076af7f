#include "analysis/work_rules.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace gpufacts {
namespace {

// Shares from 0 to 1. They lie between what the programs in tests/data/recordings show where a cause is there and where
// it is not.
/// Less idle time than this is the ordinary cost of launches and logging.
constexpr double least_idle = 0.2;
/// Copies from pageable memory load the link at least so much, though they never fill it.
constexpr double least_pageable_load = 0.08;
/// From here copies are a cause of their own.
constexpr double least_copying = 0.3;
/// With kernels or SMs at work for less of the time, their mix hardly matters.
constexpr double least_kernel_time = 0.2;
/// While a kernel of a useful size runs, more of the SMs than this have work.
constexpr double few_sms_share = 0.4;
/// Kernels that use this much of the bandwidth are near the 90% that any can reach.
constexpr double memory_bound_share = 0.6;
constexpr double least_memory_use = 0.1;
/// Large matrix products reach 70% to 90%.
constexpr double tensor_bound_share = 0.5;
/// Any matrix work on the tensor cores is above this.
constexpr double tensor_unused_share = 0.02;
/// A cap that acts for less of the time costs under a percent.
constexpr double least_throttled = 0.1;
/// Where the clocks are unknown: about what a power cap takes from them.
constexpr double usual_clock_loss = 0.2;
// Start-up is worth a word from this long, and this share of the run.
constexpr double least_start_seconds = 1;
constexpr double least_start_share = 0.25;

/// What GPM tells of a span in which it mostly worked.
struct Activity {
  double kernels;
  double sms;
  double coverage;

  static std::optional<Activity> of(const WorkingSpan& work) {
    const auto kernels = work.share("activity.graphics");
    const auto sms = work.share("activity.sm");
    if (!kernels || !sms) return std::nullopt;
    return Activity{.kernels = *kernels, .sms = *sms, .coverage = work.coverage("activity.sm")};
  }
  /// A share of all the time, as one of the time in which kernels ran.
  [[nodiscard]] double during_kernels(double share) const { return kernels > 0 ? std::min(1.0, share / kernels) : 0; }
};

std::string traffic_text(const WorkingSpan& work) { return display(work.traffic(), Unit::bytes_per_second); }

std::optional<Finding> gaps(const WorkingSpan& work) {
  const double idle = 1 - work.busy();
  if (idle < least_idle || work.busy_coverage() < least_coverage) return {};
  const auto activity = Activity::of(work);
  if (work.fully_idle() >= idle / 2 || !activity) {
    return Finding{
        .id = "idle_gaps",
        .weight = idle,
        .coverage = work.busy_coverage(),
        .evidence =
            formatted("Idle gaps: the GPU had nothing to do for {} of the {:.1f} s between its first and last work.",
                      percent_text(idle), work.span().seconds()),
        .advice = "It waits for the host. Look at data loading, logging, checkpoints and calls that synchronise."};
  }
  // The driver stages pageable memory through a small buffer, so the link idles while the host copies.
  if (work.link_load() > std::max(least_pageable_load, activity->kernels) && work.copying() < least_copying) {
    return Finding{
        .id = "pcie_bound",
        .weight = idle,
        .coverage = work.coverage("pcie.rx"),
        .evidence =
            formatted("Copy-bound: the GPU idled for {} of the time while {} crossed PCIe, {} of the link's rate.",
                      percent_text(idle), traffic_text(work), percent_text(work.share_of_link())),
        .advice = "Copies from pageable memory look like this. Use pinned memory, and keep data on the GPU."};
  }
  return Finding{.id = "launch_bound",
                 .weight = idle,
                 .coverage = activity->coverage,
                 .evidence = formatted("Launch-bound: short idle gaps took {} of the time, and the SMs were {} active.",
                                       percent_text(idle), percent_text(activity->sms)),
                 .advice =
                     "The host cannot feed kernels fast enough. Use larger batches, fused kernels or CUDA graphs, and "
                     "synchronise less."};
}

std::optional<Finding> few_sms(const WorkingSpan& work) {
  const auto activity = Activity::of(work);
  if (!activity || activity->kernels < least_kernel_time) return {};
  if (activity->during_kernels(activity->sms) > few_sms_share) return {};
  const auto utilization = work.share("utilization.gpu");
  const std::string claim = utilization ? formatted("the driver says {} utilised", percent_text(*utilization))
                                        : formatted("kernels ran for {} of the time", percent_text(activity->kernels));
  return Finding{
      .id = "few_sms",
      .weight = activity->kernels - activity->sms,
      .coverage = activity->coverage,
      .evidence = formatted("Few SMs at work: {}, but the SMs were {} active.", claim, percent_text(activity->sms)),
      .advice = "The kernels are too small for this GPU. Give each more work, or run several at once."};
}

std::optional<Finding> memory_bound(const WorkingSpan& work) {
  const auto activity = Activity::of(work);
  const auto memory = work.share("activity.memory");
  if (!activity || !memory || *memory < least_memory_use || activity->during_kernels(*memory) < memory_bound_share)
    return {};
  const auto tensor = work.share("activity.tensor");
  const std::string beside = tensor ? formatted(", with the tensor cores {} active", percent_text(*tensor)) : "";
  return Finding{
      .id = "memory_bound",
      .weight = *memory,
      .coverage = work.coverage("activity.memory"),
      .evidence = formatted("Memory-bound: {} of the memory's bandwidth was in use{}.", percent_text(*memory), beside),
      .advice = "Move fewer bytes: fuse kernels, use narrower types, or use larger batches for each weight read."};
}

std::optional<Finding> tensor_bound(const WorkingSpan& work) {
  const auto activity = Activity::of(work);
  const auto tensor = work.share("activity.tensor");
  if (!activity || !tensor) return {};
  // GPM may have missed just the time in which the GPU starved, which its utilisation still shows.
  const double over_the_whole_span = std::min(*tensor, activity->during_kernels(*tensor) * work.busy());
  if (over_the_whole_span < tensor_bound_share) return {};
  return Finding{.id = "tensor_bound",
                 .weight = *tensor,
                 .coverage = work.coverage("activity.tensor"),
                 .evidence = formatted("Tensor-bound: the tensor cores were {} active.", percent_text(*tensor)),
                 .advice = "The GPU is well used. Only a narrower precision or less arithmetic makes this faster."};
}

std::optional<Finding> tensor_unused(const WorkingSpan& work) {
  const auto activity = Activity::of(work);
  const auto tensor = work.share("activity.tensor");
  if (!activity || !tensor || activity->sms < least_kernel_time) return {};
  if (activity->during_kernels(*tensor) >= tensor_unused_share || memory_bound(work)) return {};
  const std::optional<double> lanes = std::max(work.share("activity.fp32"), work.share("activity.fp64"));
  const std::string beside = lanes ? formatted(", and the ordinary lanes {}", percent_text(*lanes)) : "";
  return Finding{.id = "tensor_unused",
                 .weight = lanes.value_or(0),
                 .coverage = work.coverage("activity.tensor"),
                 .evidence = formatted("Tensor cores unused: they were {} active{}.", percent_text(*tensor), beside),
                 .advice = "If this is matrix work, run it in BF16, FP16 or TF32."};
}

std::optional<Finding> pcie_bound(const WorkingSpan& work) {
  if (work.copying() < least_copying) return {};
  const std::string_view direction = work.mean("pcie.rx") >= work.mean("pcie.tx") ? "to" : "from";
  return Finding{
      .id = "pcie_bound",
      .weight = work.copying(),
      .coverage = work.coverage("pcie.rx"),
      .evidence = formatted("PCIe-bound: {} went {} the GPU, {} of the link's rate.", traffic_text(work), direction,
                            percent_text(work.share_of_link())),
      .advice = "Keep data on the GPU, send it in a narrower type, and copy from pinned memory while kernels run."};
}

std::optional<Finding> throttling(const WorkingSpan& work) {
  const Sums& sums = work.span().sums;
  const double share = work.mean(sums.throttled).value_or(0);
  if (share < least_throttled) return {};
  const std::optional<double> clock = work.mean("clocks.current.sm");
  const double highest = work.recording().gpu.number("clocks.max.sm").value_or(0);
  const bool has_clocks = clock && highest > 0;
  const double loss = has_clocks ? std::max(0.0, 1 - *clock / highest) : usual_clock_loss * share;
  const auto evidence = [&](std::string_view cause, double its_share) {
    const std::string clocks =
        has_clocks ? formatted(", at a mean clock of {:.0f} MHz against {:.0f}", *clock / 1e6, highest / 1e6) : "";
    return formatted("Throttled by {} for {} of the time{}.", cause, percent_text(its_share), clocks);
  };

  // A power cap under heavy work is normal; any other cause is a fault that comes first.
  Finding finding{.id = "throttled",
                  .weight = std::max(loss, share),
                  .coverage = work.coverage(sums.throttled),
                  .evidence = evidence("the hardware", share),
                  .advice = "Check the cooling and the power supply: `gpufacts check`."};
  if (const double by_heat = work.mean(sums.throttled_by_heat).value_or(0); by_heat >= least_throttled) {
    finding.evidence = evidence("heat", by_heat);
  } else if (work.mean(sums.throttled_by_power) >= share / 2) {
    finding.weight = loss;
    finding.evidence = evidence("the power limit", share);
    finding.advice = "This is normal under heavy work, unless the limit was lowered: `gpufacts check` tells.";
  }
  return finding;
}

std::optional<Finding> slow_start(const WorkingSpan& work) {
  const double whole = work.recording().whole().seconds();
  const double start = work.span().start;
  if (start < std::max(least_start_seconds, least_start_share * whole)) return {};
  // The work may have begun in a gap.
  if (work.measured_before() < whole_coverage * start) return {};
  return Finding{.id = "slow_start",
                 .evidence = formatted("The GPU's work began only after {:.1f} s of the {:.1f} s.", start, whole),
                 .advice = "Start-up, such as imports and loading, is left out of the other findings."};
}

}  // namespace

std::vector<Finding> findings_of_work(const WorkingSpan& work) {
  std::vector<Finding> findings;
  for (const auto rule :
       {gaps, few_sms, memory_bound, tensor_bound, tensor_unused, pcie_bound, throttling, slow_start}) {
    if (auto finding = rule(work)) findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace gpufacts
