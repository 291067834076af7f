#include "analysis/findings/rules.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace gpufacts::findings {
namespace {

// Shares from 0 to 1. They lie between what the programs in tests/data/recordings show where a cause is there and where
// it is not.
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
/// Products on the FP32 or FP64 lanes keep those this active, and this many times more than the tensor cores.
constexpr double least_lane_use = 0.25;
constexpr double lanes_over_tensor_cores = 3;
/// Large products keep the lanes this active, and the tensor cores save this share of their time.
constexpr double lane_use_of_products = 0.7;
constexpr double tensor_core_gain = 0.8;
/// Where the lanes are unknown: any matrix work on the tensor cores is above this.
constexpr double tensor_unused_share = 0.02;
/// A GPU that often waits is not well used, and has little tensor work for that reason.
constexpr double least_busy = 0.8;
/// A lower loss of clock is a remark, not a cause.
constexpr double least_clock_loss = 0.05;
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

}  // namespace

std::optional<Finding> few_sms(const Case& subject) {
  const WorkingSpan& work = subject.work;
  const auto activity = Activity::of(work);
  if (!activity || activity->kernels < least_kernel_time) return {};
  if (activity->during_kernels(activity->sms) > few_sms_share) return {};
  const auto utilization = work.share("utilization.gpu");
  const std::string claim = utilization ? formatted("the driver reports {} utilisation", percent_text(*utilization))
                                        : formatted("kernels ran for {} of the time", percent_text(activity->kernels));
  return Finding{
      .id = FindingId::few_sms,
      .saving = activity->kernels - activity->sms,
      .coverage = activity->coverage,
      .evidence = formatted("Few SMs in use: {}, but the SMs were {} active.", claim, percent_text(activity->sms)),
      .advice = "The kernels are too small for this GPU. Give each more blocks, or run several at once." +
                subject.pointer_to_profile("names them")};
}

std::optional<Finding> memory_bound(const Case& subject) {
  const WorkingSpan& work = subject.work;
  const auto activity = Activity::of(work);
  const auto memory = work.share("activity.memory");
  if (!activity || !memory || *memory < least_memory_use || activity->during_kernels(*memory) < memory_bound_share)
    return {};
  const auto tensor = work.share("activity.tensor");
  const std::string beside = tensor ? formatted(", with the tensor cores {} active", percent_text(*tensor)) : "";
  return Finding{
      .id = FindingId::memory_bound,
      .kind = Finding::Kind::verdict,
      .coverage = work.coverage("activity.memory"),
      .evidence = formatted("Memory-bound: {} of the memory's bandwidth was in use{}.", percent_text(*memory), beside),
      .advice =
          "Move fewer bytes: fuse kernels, use smaller data types, or do more work for each weight that is read." +
          subject.pointer_to_profile("names the kernels")};
}

std::optional<Finding> idle_tensor_cores(const Case& subject) {
  const WorkingSpan& work = subject.work;
  const auto activity = Activity::of(work);
  const auto tensor = work.share("activity.tensor");
  if (!activity || !tensor || activity->sms < least_kernel_time) return {};
  const std::optional<double> lanes = std::max(work.share("activity.fp32"), work.share("activity.fp64"));
  const bool lanes_do_the_work =
      lanes ? activity->during_kernels(*lanes) >= least_lane_use && *lanes >= lanes_over_tensor_cores * *tensor
            : activity->during_kernels(*tensor) < tensor_unused_share;
  if (!lanes_do_the_work || memory_bound(subject)) return {};
  const std::string beside =
      lanes ? formatted(", while the FP32 or FP64 units were {} active", percent_text(*lanes)) : "";
  return Finding{
      .id = FindingId::tensor_unused,
      .saving = tensor_core_gain * std::min(activity->kernels, lanes.value_or(activity->sms) / lane_use_of_products),
      .coverage = work.coverage("activity.tensor"),
      .evidence = formatted("Tensor cores unused: they were {} active{}.", percent_text(*tensor), beside),
      .advice = "If this is matrix work, run it in BF16, FP16 or TF32 (autocast in PyTorch)." +
                subject.pointer_to_profile("shows whether it is")};
}

std::optional<Finding> full_link(const Case& subject) {
  const WorkingSpan& work = subject.work;
  if (work.copying() < least_copying) return {};
  const std::string_view direction = work.mean("pcie.rx") >= work.mean("pcie.tx") ? "to" : "from";
  return Finding{
      .id = FindingId::pcie_bound,
      .saving = work.copying(),
      .coverage = work.coverage("pcie.rx"),
      .evidence = formatted("PCIe-bound: {} went {} the GPU, {} of the link's rate.", traffic_text(work), direction,
                            percent_text(work.share_of_link())),
      .advice = "Keep data on the GPU, use a smaller data type, and copy from pinned memory while kernels run." +
                subject.pointer_to_profile("names the line")};
}

std::optional<Finding> throttling(const Case& subject) {
  const WorkingSpan& work = subject.work;
  const Sums& sums = work.span().sums;
  const double share = work.mean(sums.throttled).value_or(0);
  if (share < least_throttled) return {};
  const std::optional<double> clock = work.mean("clocks.current.sm");
  const double highest = work.recording().gpu.number("clocks.max.sm").value_or(0);
  const bool has_clocks = clock && highest > 0;
  const double loss = has_clocks ? std::max(0.0, 1 - *clock / highest) : usual_clock_loss * share;
  const auto evidence = [&](std::string_view cause, double its_share) {
    const std::string clocks =
        has_clocks ? formatted(", at a mean clock of {:.0f} MHz out of {:.0f}", *clock / 1e6, highest / 1e6) : "";
    return formatted("Throttled by {} for {} of the time{}.", cause, percent_text(its_share), clocks);
  };

  Finding finding{.id = FindingId::throttled,
                  .kind = loss >= least_clock_loss ? Finding::Kind::cause : Finding::Kind::remark,
                  .saving = loss,
                  .coverage = work.coverage(sums.throttled),
                  .evidence = evidence("the hardware", share),
                  .advice = "Check the cooling and the power supply: `gpufacts check`."};
  const Reading<double> limit = work.recording().gpu.number("enforced.power.limit");
  const Reading<double> default_limit = work.recording().gpu.number("power.default_limit");
  if (const double by_heat = work.mean(sums.throttled_by_heat).value_or(0); by_heat >= least_throttled) {
    finding.evidence = evidence("heat", by_heat);
  } else if (work.mean(sums.throttled_by_power) < share / 2) {
    return finding;
  } else if (limit && default_limit && *limit < *default_limit) {
    finding.evidence = evidence("a lowered power limit", share);
    finding.advice = formatted("The limit is {}, but the default is {}. An administrator can raise it.",
                               display(*limit, Unit::watts), display(*default_limit, Unit::watts));
  } else {
    finding.kind = Finding::Kind::remark;
    finding.evidence = evidence("the power limit", share);
    finding.advice =
        default_limit
            ? "This is normal under heavy work."
            : "This is normal under heavy work, unless the limit was lowered. `gpufacts check` shows whether it was.";
  }
  return finding;
}

std::optional<Finding> slow_start(const Case& subject) {
  const WorkingSpan& work = subject.work;
  const double whole = work.recording().whole().seconds();
  const double start = work.span().start;
  if (start < std::max(least_start_seconds, least_start_share * whole)) return {};
  // The work may have begun in a gap.
  if (work.measured_before() < whole_coverage * start) return {};
  return Finding{.id = FindingId::slow_start,
                 .kind = Finding::Kind::remark,
                 .evidence = formatted("The GPU's work began only after {:.1f} s of the {:.1f} s.", start, whole),
                 .advice = "Start-up, such as imports, loading and warm-up, is left out of the other findings.",
                 .times = {{0, start}}};
}

std::optional<Finding> verdict_of_readings(const Case& subject) {
  const WorkingSpan& work = subject.work;
  const auto activity = Activity::of(work);
  const auto tensor = work.share("activity.tensor");
  if (!activity || !tensor || work.busy() < least_busy) return {};
  Finding finding{.id = FindingId::tensor_bound,
                  .kind = Finding::Kind::verdict,
                  .coverage = work.coverage("activity.tensor"),
                  .evidence = formatted("Tensor-bound: the tensor cores were {} active.", percent_text(*tensor)),
                  .advice = std::string(nothing_to_fix)};
  // GPM may have missed just the time in which the GPU starved, which its utilisation still shows.
  if (std::min(*tensor, activity->during_kernels(*tensor) * work.busy()) >= tensor_bound_share) return finding;
  finding.id = FindingId::low_tensor_use;
  finding.evidence =
      formatted("Little tensor work: the GPU was busy for {} of the time, but its tensor cores were {} active.",
                percent_text(work.busy()), percent_text(*tensor));
  finding.advice = "If this is deep learning, the time goes to slow matrix products or to other kernels." +
                   subject.pointer_to_profile("names them and suggests a fix");
  return finding;
}

}  // namespace gpufacts::findings
