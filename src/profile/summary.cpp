#include "profile/summary.hpp"

#include "analysis/working_span.hpp"
#include "profile/idle_time.hpp"
#include "profile/troubles.hpp"

namespace gpufacts::profile {
namespace {

/// Steps that begin later in the work than this are a phase of it, and what came before is no warm-up.
constexpr double longest_warm_up_share = 0.6;
/// Nor is it warm-up if it kept the GPU this busy, for more than these seconds and this share of all its work.
constexpr double most_busy_in_warm_up = 0.6;
constexpr double most_warm_up_seconds = 1;
constexpr double most_warm_up_share = 0.1;
/// Beyond this multiple of the span, the measured time must come from several processes at once.
constexpr double most_time_of_one_process = 1.3;
/// A span's edges lie on samples, up to this far outside the life of its processes.
constexpr double edge_seconds = 0.3;
/// Steps that cover less of the work than this do not stand for it.
constexpr double least_share_in_steps = 0.25;

void leave_out_warm_up(RunGpu& gpu, double first_step) {
  if (!gpu.working || first_step > gpu.working->start + longest_warm_up_share * gpu.working->seconds()) return;
  const WorkingSpan work(gpu.recording, first_step);
  if (!work.has_work()) return;
  const WorkingSpan all(gpu.recording);
  const double all_work = all.busy() * all.span().seconds();
  const double earlier_work = all_work - work.busy() * work.span().seconds();
  const bool was_little = earlier_work <= std::max(most_warm_up_seconds, most_warm_up_share * all_work);
  if (!was_little && earlier_work > most_busy_in_warm_up * (work.span().start - all.span().start)) return;
  gpu.end_of_warm_up = first_step;
  gpu.working = work.span();
}

std::vector<KernelUse> kernels_in(const Tally& tally, const Names& names) {
  std::vector<KernelUse> uses;
  double all_seconds = 0;
  for (const auto& [number, sums] : tally.kernels) {
    uses.push_back({.kind = names.kernels()[number],
                    .count = sums.count,
                    .seconds = sums.seconds,
                    .blocks = sums.blocks / static_cast<double>(sums.count)});
    all_seconds += sums.seconds;
  }
  for (KernelUse& use : uses) use.share = all_seconds > 0 ? use.seconds / all_seconds : 0;
  std::ranges::stable_sort(uses, std::greater(), &KernelUse::seconds);
  return uses;
}

Place place_of_copies(const Tally& tally, const Names& names) {
  // Only a host that waits for a copy is still at its line.
  const auto weight = [](const auto& entry) { return std::min(entry.second.only_copying, entry.second.host_waiting); };
  const auto most = std::ranges::max_element(tally.sampled, {}, weight);
  if (most == tally.sampled.end() || weight(*most) < tally.exact.only_copying / 3) return {};
  return names.with_source(names.doings()[most->first].place);
}

/// Each process takes the others' work for idle time, which the GPU's own readings do not.
void scale_to_readings(GpuProfile& profile, const RunGpu& gpu, double span_seconds) {
  const WorkingSpan work(gpu.recording, gpu.end_of_warm_up);
  const double factor = profile.idle_share() > 0 ? std::min(1.0, (1 - work.busy()) / profile.idle_share()) : 0;
  for (IdleUse& use : profile.idle) {
    use.share *= factor;
    use.seconds = use.share * span_seconds;
  }
  profile.traced_seconds = std::min(profile.traced_seconds, span_seconds);
}

std::optional<GpuProfile> profile_of(const RunGpu& gpu, const SlicedTally& sliced, const Names& names,
                                     double duration) {
  TimeSpan span = gpu.working ? TimeSpan{gpu.working->start, gpu.working->end} : TimeSpan{0, duration};
  Tally tally = sliced.within(span);
  if (tally.kernels.empty()) {
    span = {0, duration};
    tally = sliced.within(span);
  }
  const Times& times = tally.exact;
  if (tally.kernels.empty() || times.traced <= 0) return std::nullopt;

  GpuProfile profile{.index = gpu.recording.gpu.index(),
                     .traced_seconds = times.traced,
                     .coverage = std::min(1.0, (times.measured() + edge_seconds) / span.seconds()),
                     .kernels = kernels_in(tally, names),
                     .idle = idle_time_in(tally, names),
                     .stalls = stalls_in(sliced, span, names),
                     .place_of_copies = place_of_copies(tally, names)};
  if (gpu.working && times.measured() > most_time_of_one_process * span.seconds()) {
    scale_to_readings(profile, gpu, span.seconds());
  }
  // The windows tell the mix of the work, and all of the span how much of it there was.
  const double blamed_copies = copies_of_known_causes(tally, names);
  const double traced_busy = times.traced - times.all_idle() - blamed_copies;
  const double per_second = traced_busy > 0 ? (1 - profile.idle_share()) / traced_busy : 0;
  profile.only_communicating = times.only_communicating * per_second;
  profile.only_copying = (times.only_copying - blamed_copies) * per_second;
  double kernel_seconds = -blamed_copies;
  for (const KernelUse& use : profile.kernels) {
    profile.launches_per_second += static_cast<double>(use.count) * per_second;
    kernel_seconds += use.seconds;
  }
  profile.share_of_a_kernel_second = kernel_seconds > 0 ? (1 - profile.idle_share()) / kernel_seconds : 0;

  const Tally before = sliced.within({0, span.start});
  for (const IdleUse& use : before.exact.measured() > 0 ? idle_time_in(before, names) : std::vector<IdleUse>()) {
    if (use.cause != IdleCause::compiling) continue;
    if (!profile.first_compilation) profile.first_compilation = {.cause = use.cause, .place = use.place};
    profile.first_compilation->seconds += use.seconds;
  }
  return profile;
}

Reading<double> mean_power_in(const std::vector<TimeSpan>& spans, const Recording& recording) {
  Integral energy;
  double seconds = 0;
  for (const TimeSpan& span : spans) {
    seconds += span.seconds();
    for (const PowerStep& step : recording.power_steps) {
      const double overlap = span.overlap_with(step.start, step.end);
      energy += {step.watts * overlap, overlap};
    }
  }
  if (energy.seconds <= 0) return why_missing(recording.energy).value_or(Missing{Reason::no_data});
  return mean_over(energy, seconds, Unit::watts);
}

Reading<Step> step_of(const Run& run, const std::optional<CountedSteps>& steps) {
  const Profile& profile = *run.profile;
  if (profile.gpus.empty()) return Missing{Reason::no_data, "no kernel was traced"};
  const Missing no_period{Reason::no_data, "the kernels do not repeat"};
  if (!steps || steps->count < 2) return no_period;
  Step step{.seconds = steps->seconds() / static_cast<double>(steps->count),
            .energy = 0.0,
            .count = steps->count,
            .kernels = static_cast<std::int64_t>(steps->launches),
            .span = {steps->spans.front().start, steps->spans.back().end},
            .is_micro_batch = steps->is_micro_batch};
  if (step.span.seconds() < least_share_in_steps * profile.traced_seconds()) return no_period;
  for (const RunGpu& gpu : run.gpus) {
    if (profile.gpu(gpu.recording.gpu.index()) == nullptr) continue;
    step.energy = combine(step.energy, mean_power_in(steps->spans, gpu.recording),
                          [&](double sum, double watts) { return sum + watts * step.seconds; });
  }
  return step;
}

/// Gives the kernels their GPUs' indices, and drops those of a GPU that the run does not have.
TraceEvents events_of(const Run& run, Accounts& accounts) {
  std::map<std::int32_t, std::int32_t> indices;
  for (const RunGpu& gpu : run.gpus) {
    const GpuId id = gpu.recording.gpu.id();
    indices[static_cast<std::int32_t>(accounts.uuids.number_of(id.uuid))] = static_cast<std::int32_t>(id.index);
  }
  TraceEvents events = std::move(accounts.events);
  std::erase_if(events.kernels, [&](const TracedKernel& kernel) { return !indices.contains(kernel.gpu); });
  for (TracedKernel& kernel : events.kernels) kernel.gpu = indices[kernel.gpu];
  events.kinds = accounts.names.kernels().all();
  return events;
}

}  // namespace

void summarize(Run& run, Accounts accounts, const std::optional<CountedSteps>& steps) {
  Profile& profile = *run.profile;
  profile.framework = accounts.names.framework();
  for (RunGpu& gpu : run.gpus) {
    const auto ledger = accounts.gpus.extract(gpu.recording.gpu.id().uuid);
    if (!ledger || ledger.mapped().tally.slices().empty()) continue;
    // Its kernels settle what the list of processes may have left open.
    gpu.used_by_command = true;
    gpu.left_out.reset();
    if (steps && steps->count > 1) leave_out_warm_up(gpu, steps->spans.front().start);
    auto traced = profile_of(gpu, ledger.mapped().tally, accounts.names, run.duration);
    if (traced) profile.gpus.push_back(std::move(*traced));
  }
  profile.step = step_of(run, steps);
  profile.events = events_of(run, accounts);
  profile.regions = std::move(accounts.regions);
  profile.unlisted_regions = accounts.unlisted_regions;
  const bool used_other_gpus =
      std::ranges::any_of(accounts.gpus, [](const auto& gpu) { return !gpu.second.tally.slices().empty(); });
  profile.problems = problems_of_tracing(profile, accounts.troubles, used_other_gpus);
}

}  // namespace gpufacts::profile
