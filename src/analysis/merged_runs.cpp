#include "analysis/merged_runs.hpp"

#include <set>
#include <tuple>

#include "base/statistics.hpp"
#include "model/redact.hpp"

namespace gpufacts {
namespace {

bool is_same_gpu(const RunGpu& one, const RunGpu& other) {
  const std::string uuid = one.recording.gpu.id().uuid;
  if (is_redacted_uuid(uuid) || one.host != other.host || uuid != other.recording.gpu.id().uuid) return false;
  return !uuid.empty() || (!one.host.empty() && one.index_on_host.value_or(one.recording.gpu.index()) ==
                                                    other.index_on_host.value_or(other.recording.gpu.index()));
}

/// Of the recordings of one GPU, the one by the part that used it tells most.
auto interest_of(const RunGpu& gpu) {
  return std::tuple(gpu.used_by_command.value_or(false), !gpu.left_out, gpu.recording.whole().seconds());
}

void renumber(RunGpu& gpu, std::int64_t index) {
  if (index == gpu.recording.gpu.index()) return;
  if (!gpu.index_on_host) gpu.index_on_host = gpu.recording.gpu.index();
  gpu.recording.gpu.set("index", index);
}

/// Moves a part's GPUs into the job, and gives its processes and findings their indices there.
void take_gpus(Run& job, Run& part) {
  std::map<std::int64_t, std::int64_t> indices;
  std::int64_t next_free = 0;
  for (const RunGpu& gpu : job.gpus) next_free = std::max(next_free, gpu.recording.gpu.index() + 1);
  for (RunGpu& gpu : part.gpus) {
    const std::int64_t own = gpu.recording.gpu.index();
    const auto known = std::ranges::find_if(job.gpus, [&](const RunGpu& other) { return is_same_gpu(gpu, other); });
    const bool is_new = known == job.gpus.end();
    indices[own] = !is_new ? known->recording.gpu.index() : job.gpu(own) != nullptr ? next_free : own;
    next_free = std::max(next_free, indices[own] + 1);
    renumber(gpu, indices[own]);
    if (is_new) {
      job.gpus.push_back(std::move(gpu));
    } else if (interest_of(gpu) > interest_of(*known)) {
      *known = std::move(gpu);
    }
  }
  for (Finding& finding : part.findings) {
    if (finding.gpu && indices.contains(*finding.gpu)) finding.gpu = indices[*finding.gpu];
  }
  if (!part.profile) return;
  for (TracedProcess& process : part.profile->processes) process.gpu = indices.at(process.gpu);
}

void take_problems(std::vector<Problem>& all, const std::vector<Problem>& more) {
  for (const Problem& problem : more) {
    if (std::ranges::count(all, problem) == 0) all.push_back(problem);
  }
}

void take_findings(Run& job, const Run& part) {
  const auto key_of = [](const Finding& one) { return std::tie(one.id, one.gpu, one.pid, one.headline, one.evidence); };
  for (const Finding& finding : part.findings) {
    if (std::ranges::count(job.findings, key_of(finding), key_of) == 0) job.findings.push_back(finding);
  }
}

void take_regions(std::vector<RegionUse>& all, const std::vector<RegionUse>& more) {
  for (const RegionUse& use : more) {
    const auto same = std::ranges::find(all, use.name, &RegionUse::name);
    if (same == all.end()) {
      all.push_back(use);
      continue;
    }
    same->count += use.count;
    same->seconds += use.seconds;
    same->is_timed_on_gpu &= use.is_timed_on_gpu;
    same->newest.insert(same->newest.end(), use.newest.begin(), use.newest.end());
    std::ranges::stable_sort(same->newest, {}, &TimeSpan::end);
    while (same->newest.size() > RegionUse::most_spans) same->newest.pop_front();
    std::vector<double> lengths;
    for (const TimeSpan& span : same->newest) lengths.push_back(span.seconds());
    same->median_seconds = median(lengths).value_or(same->median_seconds);
  }
}

double kernel_seconds_of(const TracedProcess& process) {
  return process.has_operators() ? process.whole.kernel_seconds()
                                 : process.whole.span.seconds() * (1 - process.whole.idle_share());
}

/// The mean power of all traced GPUs during the steps.
Reading<double> watts_in_steps(const std::vector<const Profile*>& profiles) {
  Reading<double> watts = 0.0;
  std::set<std::int64_t> counted_gpus;
  for (const Profile* profile : profiles) {
    std::set<std::int64_t> gpus;
    for (const TracedProcess& process : profile->processes) gpus.insert(process.gpu);
    if (std::ranges::includes(counted_gpus, gpus)) continue;
    counted_gpus.merge(gpus);
    if (!gpus.empty()) return Missing{Reason::no_data, "the results share some of their GPUs"};
    if (!profile->step || profile->step->seconds <= 0) return Missing{Reason::no_data, "not every result has a step"};
    watts = combine(watts, profile->step->energy,
                    [&](double sum, double joules) { return sum + joules / profile->step->seconds; });
  }
  return watts;
}

Profile merged_profiles(std::vector<const Profile*> profiles) {
  std::ranges::stable_sort(profiles, std::greater(), [](const Profile* profile) {
    return profile->processes.empty() ? -1 : kernel_seconds_of(profile->processes.front());
  });
  Profile job{.is_full = true, .step = profiles.front()->step};
  for (const Profile* profile : profiles) {
    job.is_full &= profile->is_full;
    job.dropped += profile->dropped;
    job.processes.insert(job.processes.end(), profile->processes.begin(), profile->processes.end());
    take_regions(job.regions, profile->regions);
    take_problems(job.problems, profile->problems);
  }
  std::ranges::stable_sort(job.processes, std::greater(), kernel_seconds_of);
  job.step = job.step.map([&](Step step) {
    step.energy = watts_in_steps(profiles).map([&](double watts) { return watts * step.seconds; });
    return step;
  });
  return job;
}

}  // namespace

Run merged_runs(std::vector<Run> parts) {
  if (parts.size() == 1) return std::move(parts.front());
  Run job{.command = parts.front().command};
  std::vector<const Profile*> profiles;
  for (Run& part : parts) {
    job.duration = std::max(job.duration, part.duration);
    if (job.exit_code.value_or(0) == 0 && part.exit_code) job.exit_code = part.exit_code;
    take_gpus(job, part);
    take_findings(job, part);
    take_problems(job.problems, part.problems);
    if (part.profile) profiles.push_back(&*part.profile);
  }
  if (!profiles.empty()) job.profile = merged_profiles(profiles);
  std::ranges::sort(job.gpus, {}, [](const RunGpu& gpu) { return gpu.recording.gpu.index(); });
  sort_findings(job.findings);
  return job;
}

bool is_same_run(const Run& one, const Run& other) {
  return one.start == other.start && one.duration == other.duration &&
         std::ranges::equal(one.gpus, other.gpus, [](const RunGpu& gpu, const RunGpu& twin) {
           return gpu.host == twin.host && gpu.recording.gpu == twin.recording.gpu;
         });
}

}  // namespace gpufacts
