#include "analysis/merged_runs.hpp"

#include <span>

#include "analysis/thinned_run.hpp"
#include "base/statistics.hpp"
#include "model/redact.hpp"

namespace gpufacts {
namespace {

/// In a job that is thinned: the processes that stay whole, and the GPUs that keep their timelines.
constexpr std::size_t whole_among_many = 4;

/// Nothing for a GPU that could not be told from another.
std::optional<std::pair<std::string, std::string>> name_in_a_job(const RunGpu& gpu) {
  const std::string uuid = gpu.recording.gpu.id().uuid;
  if (is_redacted_uuid(uuid) || (uuid.empty() && gpu.host.empty())) return std::nullopt;
  return std::pair(gpu.host,
                   !uuid.empty() ? uuid : std::to_string(gpu.index_on_host.value_or(gpu.recording.gpu.index())));
}

/// Of the recordings of one GPU, the one by the part that used it tells most.
auto interest_of(const RunGpu& gpu) {
  const std::vector<Interval>& intervals = gpu.recording.intervals;
  return std::tuple(gpu.used_by_command.value_or(false), !gpu.left_out, intervals.empty() ? 0 : intervals.back().end);
}

void renumber(RunGpu& gpu, std::int64_t index) {
  if (index == gpu.recording.gpu.index()) return;
  if (!gpu.index_on_host) gpu.index_on_host = gpu.recording.gpu.index();
  gpu.recording.gpu.set("index", index);
}

void take_problems(std::vector<Problem>& all, const std::vector<Problem>& more) {
  for (const Problem& problem : more) {
    if (std::ranges::count(all, problem) == 0) all.push_back(problem);
  }
}

void add_region(RegionUse& sum, const RegionUse& use) {
  sum.count += use.count;
  sum.seconds += use.seconds;
  sum.is_timed_on_gpu &= use.is_timed_on_gpu;
  std::vector<TimeSpan> both(sum.newest.begin(), sum.newest.end());
  const auto added = both.insert(both.end(), use.newest.begin(), use.newest.end());
  for (const auto& half : {std::span(both.begin(), added), std::span(added, both.end())}) {
    if (!std::ranges::is_sorted(half, {}, &TimeSpan::end)) std::ranges::stable_sort(half, {}, &TimeSpan::end);
  }
  std::ranges::inplace_merge(both, added, {}, &TimeSpan::end);
  sum.newest.assign(both.end() - static_cast<std::ptrdiff_t>(std::min(both.size(), RegionUse::most_spans)), both.end());
}

double kernel_seconds_of(const TracedProcess& process) {
  return process.has_operators() ? process.whole.kernel_seconds()
                                 : process.whole.span.seconds() * (1 - process.whole.idle_share());
}

void put_longest_first(std::vector<TracedProcess>& processes) {
  std::vector<std::pair<double, std::size_t>> order;
  for (const TracedProcess& process : processes) order.emplace_back(-kernel_seconds_of(process), order.size());
  std::ranges::sort(order);
  std::vector<TracedProcess> sorted;
  sorted.reserve(order.size());
  for (const auto& [seconds, place] : order) sorted.push_back(std::move(processes[place]));
  processes = std::move(sorted);
}

}  // namespace

RunMerger::RunMerger(std::size_t part_count) : is_single_(part_count == 1), thins_(part_count > most_whole_processes) {}

/// Moves a part's GPUs into the job, and gives all that names them their indices there.
void RunMerger::take_gpus(Run& part) {
  std::vector<RunGpu>& gpus = job_->gpus;
  std::map<std::int64_t, std::int64_t> indices;
  for (RunGpu& gpu : part.gpus) {
    const std::int64_t own = gpu.recording.gpu.index();
    const auto name = name_in_a_job(gpu);
    const std::size_t place = name ? known_gpus_.try_emplace(*name, gpus.size()).first->second : gpus.size();
    const bool is_new = place == gpus.size();
    indices[own] = !is_new                        ? gpus[place].recording.gpu.index()
                   : taken_indices_.contains(own) ? *taken_indices_.rbegin() + 1
                                                  : own;
    taken_indices_.insert(indices[own]);
    if (!is_new && interest_of(gpu) <= interest_of(gpus[place])) continue;
    renumber(gpu, indices[own]);
    (is_new ? gpus.emplace_back() : gpus[place]) = std::move(gpu);
    with_timelines_.insert(place);
  }
  for (Finding& finding : part.findings) {
    if (finding.gpu && indices.contains(*finding.gpu)) finding.gpu = indices[*finding.gpu];
  }
  for (WatchedRank& rank : part.watched) {
    if (rank.gpu) rank.gpu = indices.at(*rank.gpu);
  }
  if (!part.profile) return;
  for (TracedProcess& process : part.profile->processes) process.gpu = indices.at(process.gpu);
}

void RunMerger::take_findings(std::vector<Finding>& findings) {
  for (Finding& one : findings) {
    const bool is_new = known_findings_.emplace(one.id, one.gpu, one.pid, one.headline, one.evidence).second;
    if (is_new) job_->findings.push_back(std::move(one));
  }
}

void RunMerger::take_profile(Profile& profile) {
  if (!job_->profile) job_->profile = {.is_full = true};
  Profile& all = *job_->profile;
  all.is_full &= profile.is_full;
  all.dropped += profile.dropped;
  take_problems(all.problems, profile.problems);
  PartsStep& step = steps_.emplace_back(
      PartsStep{.leading_kernel_seconds = profile.processes.empty() ? -1 : kernel_seconds_of(profile.processes.front()),
                .step = profile.step,
                .gpus = {}});
  for (TracedProcess& process : profile.processes) {
    step.gpus.insert(process.gpu);
    all.processes.push_back(std::move(process));
  }
  for (RegionUse& use : profile.regions) {
    const auto same = std::ranges::find(all.regions, use.name, &RegionUse::name);
    if (same == all.regions.end()) {
      all.regions.push_back(std::move(use));
    } else {
      add_region(*same, use);
      merged_regions_.insert(use.name);
    }
  }
}

void RunMerger::thin() {
  std::set<std::int64_t> of_whole_processes;
  if (job_->profile) {
    std::vector<TracedProcess>& processes = job_->profile->processes;
    put_longest_first(processes);
    for (; processes.size() > whole_among_many; processes.pop_back()) {
      make_slim(slim_processes_.emplace_back(std::move(processes.back())));
    }
    for (const TracedProcess& process : processes) of_whole_processes.insert(process.gpu);
  }
  std::size_t kept = of_whole_processes.size();
  for (const std::size_t place : std::exchange(with_timelines_, {})) {
    RunGpu& gpu = job_->gpus[place];
    if (of_whole_processes.contains(gpu.recording.gpu.index()) || (!gpu.left_out && kept++ < whole_among_many)) {
      with_timelines_.insert(place);
    } else {
      drop_timeline(gpu);
    }
  }
}

void RunMerger::add(Run part) {
  if (is_single_) {
    job_ = std::move(part);
    return;
  }
  if (!job_) job_ = {.command = part.command};
  job_->duration = std::max(job_->duration, part.duration);
  if (job_->exit_code.value_or(0) == 0 && part.exit_code) job_->exit_code = part.exit_code;
  take_gpus(part);
  take_findings(part.findings);
  take_problems(job_->problems, part.problems);
  std::ranges::move(part.watched, std::back_inserter(job_->watched));
  if (part.profile) take_profile(*part.profile);
  if (thins_) thin();
}

/// The mean power of all traced GPUs during the steps.
Reading<double> RunMerger::watts_in_steps() const {
  Reading<double> watts = 0.0;
  std::set<std::int64_t> counted_gpus;
  for (const PartsStep& part : steps_) {
    std::set<std::int64_t> gpus = part.gpus;
    if (std::ranges::all_of(gpus, [&](std::int64_t gpu) { return counted_gpus.contains(gpu); })) continue;
    counted_gpus.merge(gpus);
    if (!gpus.empty()) return Missing{Reason::no_data, "the results share some of their GPUs"};
    if (!part.step || part.step->seconds <= 0) return Missing{Reason::no_data, "not every result has a step"};
    watts =
        combine(watts, part.step->energy, [&](double sum, double joules) { return sum + joules / part.step->seconds; });
  }
  return watts;
}

void RunMerger::finish_profile() {
  Profile& profile = *job_->profile;
  // Apart, since rounding in the summed rows must not put a slim process first.
  put_longest_first(profile.processes);
  put_longest_first(slim_processes_);
  std::ranges::move(slim_processes_, std::back_inserter(profile.processes));
  std::ranges::stable_sort(steps_, std::greater(), &PartsStep::leading_kernel_seconds);
  profile.step = steps_.front().step.map([&](Step step) {
    step.energy = watts_in_steps().map([&](double watts) { return watts * step.seconds; });
    return step;
  });
  for (RegionUse& use : profile.regions) {
    std::vector<double> lengths;
    for (const TimeSpan& span : use.newest) lengths.push_back(span.seconds());
    if (merged_regions_.contains(use.name)) use.median_seconds = median(lengths).value_or(use.median_seconds);
  }
}

Run RunMerger::finish() && {
  if (is_single_) return std::move(*job_);
  if (job_->profile) finish_profile();
  std::ranges::sort(job_->gpus, {}, [](const RunGpu& gpu) { return gpu.recording.gpu.index(); });
  sort_findings(job_->findings);
  return std::move(*job_);
}

Run merged_runs(std::vector<Run> parts) {
  RunMerger merger(parts.size());
  for (Run& part : parts) merger.add(std::move(part));
  return std::move(merger).finish();
}

}  // namespace gpufacts
