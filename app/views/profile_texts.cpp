#include "views/profile_texts.hpp"

#include <cctype>

#include "analysis/findings/case.hpp"
#include "analysis/profile_rows.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

constexpr double least_part_share = 0.02;
/// A class or a cause below this would read 0.0%.
constexpr double least_group_share = 0.001;
// Of the kernels' time, and of the working span.
constexpr double least_operator_share = 0.01;
constexpr double least_driver_call_share = 0.02;
constexpr double most_harmless_idle_share = 0.05;
constexpr std::size_t most_reasons_for_no_line = 3;

std::string seconds_text(double seconds) { return display(seconds, Unit::seconds); }

std::string flops_text(double flops) {
  const std::string rate = display(flops, Unit::flops);
  return rate.substr(0, rate.rfind('/'));
}

std::string in_capitals(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return text;
}

std::string why_text(const Missing& why) {
  return why.reason == Reason::no_data && !why.detail.empty() ? why.detail : why.text();
}

std::string over_gpus(const Run& run, std::string_view words) {
  const std::size_t count = rows_by_gpu(run).size();
  return count > 1 ? formatted("{} {} GPUs", words, count) : "";
}

std::string of_first_process(const Profile& profile) {
  return profile.processes.size() > 1 ? " of " + process_name(profile.processes.front()) : "";
}

std::string work_text(const Step& step, const Profile& profile) {
  const bool is_a_job = profile.processes.size() > 1;
  const std::string gpu = is_a_job ? formatted("GPU {}'s", profile.processes.front().gpu) : "this GPU's";
  const std::string type = step.peak_type.empty() ? "" : in_capitals(step.peak_type) + " ";
  const std::string of_peak =
      step.share_of_peak ? formatted("{} of {} {}peak", percent_text(*step.share_of_peak), gpu, type) : "";
  if (step.is_estimate && step.share_of_peak) {
    return formatted(" It reaches about {}, as an estimate from the tensor cores' activity.", of_peak);
  }
  if (!step.flops) return "";
  std::string text = formatted(" {} does {}{}.", is_a_job ? "One process" : "It", flops_text(*step.flops),
                               of_peak.empty() ? "" : ", which is " + of_peak);
  if (step.flops_coverage && *step.flops_coverage < whole_coverage) {
    text += formatted(" The work of only {} of the kernels' time is known.", percent_text(*step.flops_coverage));
  }
  return text;
}

std::string details_of(const Step& step) {
  std::string text =
      formatted("The mean of {} with {} each, from {:.1f} s to {:.1f} s{}.",
                counted(static_cast<std::size_t>(step.count), "step"),
                counted(static_cast<std::size_t>(step.kernels), "kernel"), step.span.start, step.span.end,
                step.median_seconds ? "; the median is " + seconds_text(*step.median_seconds) : "");
  if (step.is_micro_batch) text += " The optimiser runs less often, so these are likely micro-batches.";
  if (!step.energy) text += formatted(" Energy: {}.", why_text(step.energy.missing()));
  if (!step.share_of_peak) {
    const Missing& why = step.flops ? step.share_of_peak.missing() : step.flops.missing();
    text += formatted(" {}: {}.", step.flops ? "Share of the peak" : "FLOPs", why_text(why));
  }
  return text;
}

/// Turns a sum over the phase into that of one step, where there is a step.
double per_step(const Phase& phase, double sum) {
  return phase.step && phase.span.seconds() > 0 ? sum * phase.step->seconds / phase.span.seconds() : sum;
}

std::string time_heading(const Phase& phase) { return phase.step ? "A step" : "In all"; }

std::string sizes_text(const OperatorUse& use) {
  const std::string sizes(trim(use.sizes + " " + use.type));
  if (!use.is_backward || contains(lower(use.name), "backward")) return sizes;
  return sizes.empty() ? "(backward)" : sizes + ", backward";
}

std::string largest_operator(const Phase& phase) {
  if (phase.operators.empty()) return "not traced";
  return std::string(trim(phase.operators.front().name + " " + sizes_text(phase.operators.front())));
}

bool is_bare_kernel(const OperatorUse& use) {
  return use.name == use.kernels.front().kind.name && use.outer_name.empty() && use.inputs.empty();
}

std::string launch_text(const LaunchShape& shape) {
  const auto sizes = [](const std::array<std::int64_t, 3>& size) {
    if (size[2] > 1) return formatted("{} x {} x {}", size[0], size[1], size[2]);
    return size[1] > 1 ? formatted("{} x {}", size[0], size[1]) : std::to_string(size[0]);
  };
  // A copy has no grid.
  if (shape.grid[0] == 0) return "";
  return formatted("grid {}, block {}, {} registers{}", sizes(shape.grid), sizes(shape.block), shape.registers,
                   shape.shared_bytes > 0 ? formatted(", {} shared", display(shape.shared_bytes, Unit::bytes)) : "");
}

void add_rate(OperatorRow& row, const OperatorUse& use) {
  const bool counts_flops = use.limit_seconds ? use.is_limited_by_arithmetic : use.flops > 0;
  const double work = (counts_flops ? use.flops : use.bytes).value_or(0);
  if (work <= 0 || use.seconds <= 0) {
    if (use.count > 0) row.rate = seconds_text(use.seconds / use.count) + " a call";
    return;
  }
  const double unit = counts_flops ? 1e12 : 1e9;
  const bool has_limit = use.limit_seconds > 0;
  row.rate = formatted("{}{} {}", three_digits(work / use.seconds / unit),
                       has_limit ? " of " + three_digits(work / *use.limit_seconds / unit) : "",
                       counts_flops ? "TFLOP/s" : "GB/s");
  if (!has_limit) return;
  const KernelTrait trait = use.kernels.front().kind.trait;
  const bool is_host_copy = trait == KernelTrait::pageable || trait == KernelTrait::pinned;
  row.share_of_limit = formatted("{:>4} by {}", percent_text(*use.limit_seconds / use.seconds),
                                 counts_flops   ? "arithmetic"
                                 : is_host_copy ? "PCIe"
                                                : "memory");
}

std::string note_on_lines(const Phase& phase) {
  std::map<std::string, double> shares_by_reason;
  double with_line = 0;
  for (const OperatorUse& use : phase.operators) {
    (use.why_no_line.empty() ? with_line : shares_by_reason[use.why_no_line]) += use.share;
  }
  std::vector<std::pair<std::string, double>> reasons(shares_by_reason.begin(), shares_by_reason.end());
  std::ranges::stable_sort(reasons, std::greater(), [](const auto& reason) { return reason.second; });
  std::erase_if(reasons, [](const auto& reason) { return reason.second < least_operator_share; });
  reasons.resize(std::min(reasons.size(), most_reasons_for_no_line));
  if (with_line == 0 && reasons.size() == 1) return formatted("No kernel has a line: {}.", reasons.front().first);
  std::string note = formatted("{} of the kernels' time has a line.", percent_text(with_line));
  for (const auto& [why, share] : reasons) note += formatted(" {} has none: {}.", percent_text(share), why);
  return note;
}

void sort_and_trim(std::vector<ProfileGroup>& groups, std::size_t most_parts) {
  std::erase_if(groups, [](const ProfileGroup& group) { return group.share < least_group_share; });
  std::ranges::stable_sort(groups, std::greater(), &ProfileGroup::share);
  for (ProfileGroup& group : groups) {
    std::erase_if(group.parts, [&](const ProfileGroup::Part& part) { return part.share < least_part_share; });
    std::ranges::stable_sort(group.parts, std::greater(), &ProfileGroup::Part::share);
    group.parts.resize(std::min(group.parts.size(), most_parts));
  }
}

}  // namespace

StepText step_text(const Run& run) {
  const Profile& profile = *run.profile;
  if (!profile.step) return {.answer = formatted("none found: {}.", why_text(profile.step.missing()))};
  const Step& step = *profile.step;
  const std::string energy =
      step.energy ? formatted(" and {}{}", display(*step.energy, Unit::joules), over_gpus(run, " on")) : "";
  return {.answer = formatted("{}{}.{}", seconds_text(step.seconds), energy, work_text(step, profile)),
          .details = details_of(step)};
}

std::string process_name(const TracedProcess& process) {
  return formatted("{}GPU {}{}", process.pid != 0 ? formatted("PID {} on ", process.pid) : "", process.gpu,
                   process.rank ? formatted(" (rank {})", *process.rank) : "");
}

TextTable phase_table(const Profile& profile) {
  TextTable table{.title = "Phases" + of_first_process(profile),
                  .alignments = "rrrrrl",
                  .headings = {"From", "To", "Step", "Kernels", "Idle", "Largest operator"}};
  for (const Phase& phase : profile.processes.front().phases) {
    table.rows.push_back({formatted("{:.1f} s", phase.span.start), formatted("{:.1f} s", phase.span.end),
                          phase.step ? seconds_text(phase.step->seconds) : "none found",
                          phase.step ? std::to_string(phase.step->kernels) : "", percent_text(phase.idle_share()),
                          largest_operator(phase)});
  }
  return table;
}

TextTable driver_call_table(const Profile& profile, std::size_t most_rows) {
  const Phase& phase = profile.processes.front().whole;
  TextTable table{
      .title = formatted("Driver calls that held up the host{}{}", of_first_process(profile),
                         phase.idle_share() < most_harmless_idle_share ? ", while the GPU stayed busy" : ""),
      .alignments = "rrrll",
      .headings = {"Share", time_heading(phase), "Calls", "Function", "Line"}};
  for (const DriverCallUse& use : phase.driver_calls) {
    const double share = phase.span.seconds() > 0 ? use.seconds / phase.span.seconds() : 0;
    // A host that is ahead of a busy GPU waits in its launches, at no cost.
    const bool is_a_full_queue = use.kind == CallKind::launch || use.kind == CallKind::graph_launch;
    if (share < least_driver_call_share || table.rows.size() == most_rows) continue;
    if (is_a_full_queue && !profile.processes.front().blocks_on_launches) continue;
    const double calls = per_step(phase, use.count);
    table.rows.push_back({percent_text(share), seconds_text(per_step(phase, use.seconds)),
                          calls < 10 ? formatted("{:.2g}", calls) : formatted("{:.0f}", calls),
                          use.function + (use.operator_name.empty() ? "" : " in " + use.operator_name),
                          place_text(use.place)});
  }
  return table;
}

TextTable region_table(const Profile& profile) {
  TextTable table{.title = "Regions that the program marked with a tracker",
                  .alignments = "rrrll",
                  .headings = {"Median", "Count", "Total", "Timing", "Region"}};
  for (const RegionUse& use : profile.regions) {
    table.rows.push_back({seconds_text(use.median_seconds), std::to_string(use.count), seconds_text(use.seconds),
                          use.is_timed_on_gpu ? "gpu" : "host", use.name});
  }
  return table;
}

OperatorTable operator_table(const Profile& profile, std::size_t most_rows) {
  const Phase& phase = profile.processes.front().whole;
  OperatorTable table{.title = "The largest operators" + of_first_process(profile),
                      .time_heading = time_heading(phase),
                      .note = note_on_lines(phase)};
  for (const OperatorUse& use : phase.operators) {
    if (table.rows.size() == most_rows || use.share < least_operator_share) break;
    OperatorRow row{.share = use.share,
                    .time = seconds_text(per_step(phase, use.seconds)),
                    .name = use.name,
                    .sizes = sizes_text(use),
                    .line = place_text(use.place),
                    .launch = is_bare_kernel(use) ? launch_text(use.shape) : ""};
    add_rate(row, use);
    table.rows.push_back(std::move(row));
  }
  return table;
}

GroupTable kernel_groups(const Run& run, std::size_t most_parts) {
  std::map<KernelClass, std::map<std::string, KernelUse>> by_class;
  for (const KernelUse& use : mean_rows(run).kernels) {
    KernelUse& sum = by_class[use.kind.kernel_class][use.kind.name];
    sum.count += use.count;
    sum.share += use.share;
  }
  GroupTable table{.title =
                       formatted("Where the GPU's time went, in the {} that were traced{}",
                                 seconds_text(run.profile->traced_seconds()), over_gpus(run, ", on average over"))};
  for (const auto& [kernel_class, kernels] : by_class) {
    ProfileGroup& group = table.groups.emplace_back(ProfileGroup{.label = label_of(kernel_class)});
    std::uint64_t count = 0;
    for (const auto& [name, sum] : kernels) {
      group.parts.push_back({.name = name, .detail = std::to_string(sum.count), .share = sum.share});
      group.share += sum.share;
      count += sum.count;
    }
    group.count = std::to_string(count);
  }
  sort_and_trim(table.groups, most_parts);
  return table;
}

GroupTable idle_groups(const Run& run, std::size_t most_parts) {
  const Phase rows = mean_rows(run);
  std::map<IdleCause, std::map<std::string, ProfileGroup::Part>> by_cause;
  for (const IdleUse& use : rows.idle) {
    const std::string name = place_text(use.place);
    const ProfileGroup::Part empty{.name = name, .detail = use.place.beneath ? "" : use.place.inside, .share = 0};
    by_cause[use.cause].try_emplace(name, empty).first->second.share += use.share;
  }
  GroupTable table{.title = formatted("The GPU was idle for {} of the working span{}", percent_text(rows.idle_share()),
                                      over_gpus(run, ", on average over"))};
  for (const auto& [cause, lines] : by_cause) {
    ProfileGroup& group = table.groups.emplace_back(ProfileGroup{.label = label_of(cause)});
    for (auto [name, part] : lines) {
      group.share += part.share;
      if (name.empty()) part.name = std::exchange(part.detail, "");
      if (!part.name.empty()) group.parts.push_back(part);
    }
  }
  sort_and_trim(table.groups, most_parts);
  return table;
}

}  // namespace gpufacts
