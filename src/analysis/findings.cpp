#include "analysis/findings.hpp"

#include <algorithm>
#include <span>

#include "base/format.hpp"
#include "base/text.hpp"
#include "catalog/links.hpp"

namespace gpufacts::track {
namespace {

/// A recording from its first work to its last, so that a program's start-up does not pass for idle gaps.
/// Shares run from 0 to 1.
class WorkingSpan {
 public:
  explicit WorkingSpan(const Recording& source)
      : recording(source), link_rate(catalog::best_pcie_rate(source.gpu).value_or(0)) {
    const std::span<const Moment> moments = without_lingering_start(source.moments);
    const double busy_seconds = busy_seconds_in(moments);
    has_work = busy_seconds >= std::min(0.05, 0.02 * source.whole().seconds()) && busy_seconds > 0;
    double so_far = 0;
    for (const Moment& moment : moments) {
      const double before = std::exchange(so_far, so_far + busy_in(moment) * moment.seconds());
      if (so_far <= 0.03 * busy_seconds || before >= 0.99 * busy_seconds) continue;
      if (span.end == 0) span.start = moment.start;
      span.absorb(moment);
      busy += busy_in(moment) * moment.seconds();
      if (busy_in(moment) < 0.05) fully_idle += moment.seconds();
    }
    has_work &= span.seconds() > 0;
    busy /= has_work ? span.seconds() : 1;
    fully_idle /= has_work ? span.seconds() : 1;
  }

  [[nodiscard]] bool has_gpm() const { return span.mean(sm_activity) && span.mean(graphics_activity); }
  [[nodiscard]] double share(Channel channel) const { return span.mean(channel).value_or(0) / 100; }
  /// Of the time in which kernels ran.
  [[nodiscard]] double share_of_kernels(Channel channel) const {
    return std::min(1.0, share(channel) / std::max(share(graphics_activity), 0.01));
  }
  [[nodiscard]] double traffic_in(const Moment& moment) const {
    return std::max(moment.mean(pcie_rx).value_or(0), moment.mean(pcie_tx).value_or(0));
  }
  /// A link that carries 80% of its rate in theory is full.
  [[nodiscard]] double link_load_in(const Moment& moment) const {
    return link_rate > 0 ? std::min(1.0, traffic_in(moment) / (0.8 * link_rate)) : 0;
  }
  /// The driver's utilisation counts copies as well as kernels.
  [[nodiscard]] double copying() const {
    const double load = link_load_in(span);
    return has_gpm() && load > 0.1 ? std::max(load, share(gpu_utilization) - share(graphics_activity)) : load;
  }

  const Recording& recording;
  double link_rate;
  Moment span;
  bool has_work = false;
  double busy = 0;
  double fully_idle = 0;

 private:
  // The driver's utilisation lingers for up to a second after the program before has ended.
  [[nodiscard]] std::span<const Moment> without_lingering_start(std::span<const Moment> moments) const {
    const auto pause = std::find_if(moments.begin(), moments.end(), [&](const Moment& m) { return busy_in(m) < 0.05; });
    if (pause == moments.end() || pause->start > 1.1 || pause->mean(graphics_activity)) return moments;
    const std::span<const Moment> rest(pause, moments.end());
    return busy_seconds_in(rest) > busy_seconds_in(moments) / 2 ? rest : moments;
  }
  [[nodiscard]] double busy_seconds_in(std::span<const Moment> moments) const {
    double seconds = 0;
    for (const Moment& moment : moments) seconds += busy_in(moment) * moment.seconds();
    return seconds;
  }
  [[nodiscard]] double busy_in(const Moment& moment) const {
    const double kernels = moment.mean(graphics_activity).value_or(moment.mean(gpu_utilization).value_or(0)) / 100;
    const double copies = link_load_in(moment);
    return std::max(kernels, copies > 0.1 ? std::max(copies, moment.mean(gpu_utilization).value_or(0) / 100) : 0);
  }
};

using Verdict = std::optional<Finding>;

Finding found(std::string_view id, double weight, std::string evidence, std::string_view advice) {
  return {id, {}, weight, std::move(evidence), advice};
}

std::string percent(double share) { return display(100 * share, Unit::percent); }

Verdict gaps(const WorkingSpan& work) {
  const double idle = 1 - work.busy;
  if (idle < 0.2) return {};
  if (work.fully_idle >= idle / 2 || !work.has_gpm()) {
    return found(
        "idle_gaps", idle,
        formatted("Idle gaps: the GPU had nothing to do for {} of the {:.1f} s between its first and last work.",
                  percent(idle), work.span.seconds()),
        "It waits for the host. Look at data loading, logging, checkpoints and calls that synchronise.");
  }
  // The driver stages pageable memory through a small buffer, so the link idles while the host copies.
  if (work.link_load_in(work.span) > std::max(0.08, work.share(graphics_activity)) && work.copying() < 0.3) {
    return found("pcie_bound", idle,
                 formatted("Copy-bound: the GPU idled for {} of the time while {} crossed PCIe, {} of the link's rate.",
                           percent(idle), display(work.traffic_in(work.span), Unit::bytes_per_second),
                           percent(work.traffic_in(work.span) / work.link_rate)),
                 "Copies from pageable memory look like this. Use pinned memory, and keep data on the GPU.");
  }
  return found("launch_bound", idle,
               formatted("Launch-bound: short idle gaps took {} of the time, and the SMs were {} active.",
                         percent(idle), percent(work.share(sm_activity))),
               "The host cannot feed kernels fast enough. Use larger batches, fused kernels or CUDA graphs, and "
               "synchronise less.");
}

Verdict few_sms(const WorkingSpan& work) {
  if (!work.has_gpm() || work.share(graphics_activity) < 0.2 || work.share_of_kernels(sm_activity) > 0.4) return {};
  const std::string claim = work.span.mean(gpu_utilization)
                                ? formatted("the driver says {} utilised", percent(work.share(gpu_utilization)))
                                : formatted("kernels ran for {} of the time", percent(work.share(graphics_activity)));
  return found("few_sms", work.share(graphics_activity) - work.share(sm_activity),
               formatted("Few SMs at work: {}, but the SMs were {} active.", claim, percent(work.share(sm_activity))),
               "The kernels are too small for this GPU. Give each more work, or run several at once.");
}

Verdict memory_bound(const WorkingSpan& work) {
  if (!work.has_gpm() || work.share_of_kernels(memory_activity) < 0.6 || work.share(memory_activity) < 0.1) return {};
  const std::string tensor = work.span.mean(tensor_activity)
                                 ? formatted(", with the tensor cores {} active", percent(work.share(tensor_activity)))
                                 : "";
  return found("memory_bound", work.share(memory_activity),
               formatted("Memory-bound: {} of the memory's bandwidth was in use{}.",
                         percent(work.share(memory_activity)), tensor),
               "Move fewer bytes: fuse kernels, use narrower types, or use larger batches for each weight read.");
}

Verdict tensor_use(const WorkingSpan& work) {
  if (!work.has_gpm() || !work.span.mean(tensor_activity) || work.share(sm_activity) < 0.2) return {};
  const double tensor = work.share(tensor_activity);
  if (tensor >= 0.5) {
    return found("tensor_bound", tensor, formatted("Tensor-bound: the tensor cores were {} active.", percent(tensor)),
                 "The GPU is well used. Only a narrower precision or less arithmetic makes this faster.");
  }
  if (work.share_of_kernels(tensor_activity) >= 0.02 || memory_bound(work)) return {};
  const double lanes = std::max(work.share(fp32_activity), work.share(fp64_activity));
  return found("tensor_unused", lanes,
               formatted("Tensor cores unused: they were {} active, and the ordinary lanes {}.", percent(tensor),
                         percent(lanes)),
               "If this is matrix work, run it in BF16, FP16 or TF32.");
}

Verdict pcie_bound(const WorkingSpan& work) {
  if (work.copying() < 0.3) return {};
  const double rate = work.traffic_in(work.span);
  return found(
      "pcie_bound", work.copying(),
      formatted("PCIe-bound: {} went {} the GPU, {} of the link's rate.", display(rate, Unit::bytes_per_second),
                work.span.mean(pcie_rx) >= work.span.mean(pcie_tx) ? "to" : "from", percent(rate / work.link_rate)),
      "Keep data on the GPU, send it in a narrower type, and copy from pinned memory while kernels run.");
}

Verdict throttling(const WorkingSpan& work) {
  const double share = work.span.mean(throttled).value_or(0);
  if (share < 0.1) return {};
  const double by_heat = work.span.mean(throttled_by_heat).value_or(0);
  const bool is_heat = by_heat >= 0.1;
  const bool is_power = !is_heat && work.span.mean(throttled_by_power).value_or(0) >= share / 2;
  const auto clock = work.span.mean(sm_clock);
  const Reading<double> highest = work.recording.gpu.number("clocks.max.sm");
  const bool has_clocks = clock && highest.value_or(0) > 0;
  const double loss = has_clocks ? std::max(0.0, 1 - *clock / *highest) : 0.2 * share;
  // A power cap under heavy work is normal; any other cause is a fault that comes first.
  return found(
      "throttled", is_power ? loss : std::max(loss, share),
      formatted(
          "Throttled by {} for {} of the time{}.",
          is_heat    ? "heat"
          : is_power ? "the power limit"
                     : "the hardware",
          percent(is_heat ? by_heat : share),
          has_clocks ? formatted(", at a mean clock of {:.0f} MHz against {:.0f}", *clock / 1e6, *highest / 1e6) : ""),
      is_power ? "This is normal under heavy work, unless the limit was lowered: `gpufacts check` tells."
               : "Check the cooling and the power supply: `gpufacts check`.");
}

Verdict slow_start(const WorkingSpan& work) {
  const double whole = work.recording.whole().seconds();
  if (work.span.start < std::max(1.0, 0.25 * whole)) return {};
  return found("slow_start", 0,
               formatted("The GPU's work began only after {:.1f} s of the {:.1f} s.", work.span.start, whole),
               "Start-up, such as imports and loading, is left out of the other findings.");
}

Verdict other_processes(const Recording& recording, bool we_started_it) {
  std::vector<Process> others = recording.earlier_processes;
  const std::vector<Process>& later = recording.later_processes;
  // A container's processes do not descend from the command, so later ones count only beside one that does.
  if (!we_started_it || !recording.own_processes.empty()) others.insert(others.end(), later.begin(), later.end());
  if (others.size() < (we_started_it ? 1U : 2U)) return {};
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min<std::size_t>(others.size(), 3); ++i) {
    const std::string name =
        others[i].text("name").map([](const std::string& text) { return " (" + text + ")"; }).value_or("");
    names.push_back(others[i].shown("pid").value_or("?") + name);
  }
  return found("other_process", we_started_it && recording.was_busy_before ? 1 : 0.1,
               formatted("{} {}process{} used this GPU: {}{}.", others.size(), we_started_it ? "other " : "",
                         others.size() == 1 ? "" : "es", join(names, ", "), others.size() > 3 ? " and more" : ""),
               "Processes take turns on a GPU, and these figures include them all.");
}

Verdict straggler(const WorkingSpan& work, const std::vector<WorkingSpan>& all) {
  const auto median_of_others = [&](auto figure) {
    std::vector<double> values;
    for (const WorkingSpan& other : all) {
      if (&other != &work && other.has_work && other.recording.gpu["name"] == work.recording.gpu["name"])
        values.push_back(figure(other));
    }
    std::sort(values.begin(), values.end());
    return values.empty() ? figure(work) : values[(values.size() - 1) / 2];
  };
  const auto clock = [](const WorkingSpan& one) { return one.span.mean(sm_clock).value_or(0); };
  const auto busy = [](const WorkingSpan& one) { return one.busy; };
  constexpr std::string_view advice =
      "GPUs that work in step all wait for the slowest. Compare them with `gpufacts check --load`.";
  if (clock(work) > 0 && clock(work) < 0.92 * median_of_others(clock)) {
    return found("straggler", 1,
                 formatted("Behind the others: it ran at {:.0f} MHz, and they at {:.0f}.", clock(work) / 1e6,
                           median_of_others(clock) / 1e6),
                 advice);
  }
  const auto longest =
      std::max_element(all.begin(), all.end(), [&](const auto& a, const auto& b) { return busy(a) < busy(b); });
  if (&*longest != &work || work.busy < median_of_others(busy) + 0.25) return {};
  return found("straggler", 1,
               formatted("Behind the others: it was busy for {} of the time, and they for {}.", percent(work.busy),
                         percent(median_of_others(busy))),
               advice);
}

Verdict what_cannot_be_told(const WorkingSpan& work) {
  const Reading<double> activity = work.recording.mean(sm_activity);
  // No profiler would tell more about a GPU that is lost or hung.
  if (activity || work.recording.gpu.fault()) return {};
  const bool has_utilization = work.recording.mean(gpu_utilization).has_value();
  return found(
      "cannot_tell", -1,
      formatted("Cannot be told: {}few SMs at work, unused tensor cores, a memory-bound kernel{}. SM activity: {}.",
                has_utilization ? "" : "idle gaps, ", work.recording.mean(pcie_rx) ? "" : ", a full PCIe link",
                activity.missing().text()),
      "A profiler such as Nsight Systems can tell.");
}

}  // namespace

std::vector<Finding> findings_in(const std::vector<Recording>& recordings, bool we_started_it) {
  const std::vector<WorkingSpan> spans(recordings.begin(), recordings.end());
  std::vector<Finding> findings;
  for (const WorkingSpan& work : spans) {
    std::vector<Verdict> verdicts{what_cannot_be_told(work)};
    if (work.has_work) {
      verdicts.insert(verdicts.end(), {other_processes(work.recording, we_started_it), straggler(work, spans),
                                       gaps(work), few_sms(work), memory_bound(work), tensor_use(work),
                                       pcie_bound(work), throttling(work), slow_start(work)});
    }
    for (Verdict& verdict : verdicts) {
      if (!verdict) continue;
      verdict->gpu = work.recording.gpu.index();
      findings.push_back(std::move(*verdict));
    }
  }
  const auto was_seen_idle = [](const WorkingSpan& work) {
    return !work.has_work && work.recording.mean(gpu_utilization) && !work.recording.gpu.fault();
  };
  if (!spans.empty() && std::all_of(spans.begin(), spans.end(), was_seen_idle)) {
    findings.push_back(found("unused", 1, "No GPU did any work to speak of.",
                             "If one should have, check that the program finds CUDA."));
  }
  std::stable_sort(findings.begin(), findings.end(),
                   [](const Finding& a, const Finding& b) { return a.weight > b.weight; });
  return findings;
}

}  // namespace gpufacts::track
