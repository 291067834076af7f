#include "analysis/job_findings.hpp"

#include <set>

#include "analysis/findings/rank_rules.hpp"
#include "analysis/standstill.hpp"

namespace gpufacts {
namespace {

/// A standstill that takes less of a run leaves the GPU's means, and what they say, as they were.
constexpr double least_share_that_skews = 0.1;

constexpr double nearly_all_of_a_watch = 0.8;

/// A kernel that waits for another rank looks to the sensors like a small or a slow one.
bool mistakes_waiting_for_work(const Finding& finding) {
  const bool is_of_the_machine = finding.id == FindingId::throttled || finding.id == FindingId::other_process;
  const bool is_about_speed = finding.kind == Finding::Kind::cause || finding.kind == Finding::Kind::verdict;
  return (is_about_speed && !is_of_the_machine) || finding.id == FindingId::cannot_tell;
}

void drop_readings_of(const JobRanks& job, std::vector<Finding>& findings) {
  std::set<std::optional<std::int64_t>> gpus;
  for (const WatchedRank* rank : job) gpus.insert(rank->gpu);
  std::erase_if(findings, [&](const Finding& finding) {
    return mistakes_waiting_for_work(finding) && (gpus.contains(finding.gpu) || gpus.contains(std::nullopt));
  });
}

/// Without stacks, kernels of very few blocks look like one that spins. A trace shows that they keep coming.
bool kept_launching(const Run& run, const JobRanks& job, double seconds) {
  const auto went_on = [&](const TracedProcess& process) {
    const bool is_unseen = process.pid == job.front()->pid && job.front()->thread.stack == 0;
    return is_unseen && process.whole.span.end > run.duration - seconds / 2;
  };
  return run.profile && std::ranges::any_of(run.profile->processes, went_on);
}

std::optional<Finding> without_a_standstill(const Run& run, const JobRanks& job) {
  const bool has_moved = std::ranges::any_of(job, [](const WatchedRank* rank) {
    return rank->thread.frozen_seconds < nearly_all_of_a_watch * rank->seconds || rank->times.empty();
  });
  if (has_moved) return findings::slow_rank(run, job);
  if (job.front()->seconds > least_frozen_seconds / nearly_all_of_a_watch) return std::nullopt;
  return Finding{.id = FindingId::waiting,
                 .kind = Finding::Kind::standstill,
                 .evidence = "Nothing in the job has moved, but so short a watch cannot tell a hang from a long step.",
                 .advice = "Watch it with --for 5 or longer."};
}

void judge_watched(const Run& run, std::vector<Finding>& findings) {
  const bool was_traced = run.profile && !run.profile->processes.empty();
  std::vector<Finding> added;
  for (const JobRanks& job : jobs_among(run.watched)) {
    const std::optional<Standstill> standstill = standstill_of(job);
    const std::optional<Finding> finding = standstill ? standstill->finding : without_a_standstill(run, job);
    // A command that was ended at some ordinary wait has nothing to explain.
    const bool matters = !standstill || standstill->is_alarming || standstill->has_waiters || run.command.empty();
    if (!finding || !matters || (standstill && kept_launching(run, job, standstill->seconds))) continue;
    const bool gpus_work = std::ranges::all_of(job, [](auto* rank) { return rank->gpu_state == GpuState::working; });
    const bool skews =
        !standstill || (standstill->seconds >= least_share_that_skews * run.duration && (!gpus_work || job.size() > 1));
    if (skews && !was_traced) drop_readings_of(job, findings);
    std::erase_if(findings, [](const Finding& one) { return one.id == FindingId::unused; });
    added.push_back(*finding);
  }
  findings.insert(findings.begin(), added.begin(), added.end());
}

void judge_traced(const Run& run, std::vector<Finding>& findings) {
  const std::vector<const TracedProcess*> ranks = traced_ranks(*run.profile);
  if (ranks.empty()) return;
  std::erase_if(findings, [](const Finding& finding) { return finding.id == FindingId::communication; });
  const std::optional<Finding> slow = findings::slow_rank(run, ranks);
  const std::optional<Finding> sending = findings::communication(run, ranks);
  std::erase_if(findings, [&](const Finding& finding) {
    const bool says_the_same =
        slow && (finding.id == FindingId::straggler || (finding.pid == slow->pid && finding.host == slow->host &&
                                                        !finding.place.file.empty() && finding.place == slow->place));
    return says_the_same ||
           ((slow || sending) && (finding.id == FindingId::few_sms || finding.kind == Finding::Kind::verdict));
  });
  for (const std::optional<Finding>& finding : {slow, sending}) {
    if (finding) findings.push_back(*finding);
  }
}

}  // namespace

void judge_ranks(const Run& run, std::vector<Finding>& findings) {
  std::erase_if(findings, [&](const Finding& finding) {
    const bool is_of_watching =
        (finding.id == FindingId::hung && (finding.pid || !finding.gpu)) || finding.kind == Finding::Kind::standstill;
    return is_of_watching || finding.id == FindingId::slow_rank;
  });
  if (run.profile) judge_traced(run, findings);
  judge_watched(run, findings);
  sort_findings(findings);
}

}  // namespace gpufacts
