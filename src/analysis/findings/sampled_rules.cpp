// What the sensors and the stacks tell where no kernel was traced.
#include "analysis/findings/groups.hpp"
#include "analysis/findings/rules.hpp"
#include "analysis/gpu_state.hpp"
#include "analysis/places.hpp"
#include "analysis/ranks.hpp"
#include "analysis/stack_meaning.hpp"
#include "analysis/thread_states.hpp"
#include "base/format.hpp"

namespace gpufacts::findings {
namespace {

constexpr double shortest_spin_seconds = 1;
/// A line explains the gaps if the host is there for this share of them.
constexpr double least_share_of_the_gaps = 0.5;
constexpr double least_share_of_a_launching_line = 0.35;

/// The host may be at a line while the GPU still works, so no line gets more than the GPU's idle time.
TracedProcess as_if_traced(const WatchedRank& rank, double idle, const TimeSpan& span) {
  TracedProcess process{.stacks = rank.stacks, .whole = {.span = span, .coverage = 1}};
  double all = 0;
  for (const StackTime& time : rank.times) all += time.seconds;
  std::map<std::pair<IdleCause, StackId>, IdleUse> uses;
  for (const StackTime& time : rank.times) {
    for (const StackId id : rank.stacks.path_to(time.stack)) {
      process.framework = std::max(process.framework, catalog::function_in(rank.stacks.frames[id]).framework);
    }
    const StackMeaning meaning = meaning_of(rank.stacks, time.stack);
    const bool launches = catalog::function_in(rank.stacks.frames[time.stack]).framework != Framework::unknown;
    if (is_a_wait_for_gpu(rank.stacks, time.stack) &&
        meaning.cause.value_or(IdleCause::synchronizing) == IdleCause::synchronizing)
      continue;
    const IdleCause cause = meaning.cause.value_or(launches ? IdleCause::launching : IdleCause::host_work);
    IdleUse& use = uses[{cause, meaning.own_frame}];
    use = {.cause = cause,
           .place = {rank.stacks.frames[meaning.own_frame].line, meaning.inside},
           .stack = time.stack,
           .share = use.share + time.seconds / all,
           .cpu_share = std::min(1.0, rank.cores)};
  }
  std::map<IdleCause, double> totals;
  for (const auto& [key, use] : uses) totals[use.cause] += use.share;
  for (auto& [key, use] : uses) {
    use.share *= std::min(1.0, idle / totals[use.cause]);
    use.seconds = use.share * span.seconds();
    process.whole.idle.push_back(use);
  }
  std::ranges::stable_sort(process.whole.idle, std::greater(), &IdleUse::share);
  return process;
}

}  // namespace

std::optional<Finding> spinning(const Case& subject) {
  const Recording& recording = subject.work.recording();
  const Interval whole = recording.whole();
  const bool has_only_sensors =
      subject.run.command.empty() && std::ranges::none_of(subject.run.watched, [&](const auto& rank) {
        return rank.gpu.value_or(subject.gpu().index()) == subject.gpu().index();
      });
  if (!has_only_sensors || whole.seconds() < shortest_spin_seconds || spinning_share(recording) < whole_coverage)
    return {};
  const Reading<double> watts = recording.mean_power();
  return Finding{
      .id = FindingId::hung,
      .kind = Finding::Kind::failure,
      .evidence = formatted("Probably hung: a kernel ran all through these {:.0f} s, but moved no memory{}. A "
                            "kernel that waits for another rank looks like this.",
                            whole.seconds(), watts ? ", and the GPU drew only " + display(*watts, Unit::watts) : ""),
      .advice = subject.run.profile
                    ? "Run gpufacts where the job's processes can be seen, to get the rank and the line."
                    : "`gpufacts profile --for 5` tells whether it hangs, and names the rank and the line."};
}

std::optional<Finding> gaps_with_lines(const Case& subject) {
  std::optional<Finding> of_sensors = gaps(subject);
  const auto rank = std::ranges::find_if(subject.run.watched, [&](const WatchedRank& one) {
    return one.gpu.value_or(subject.gpu().index()) == subject.gpu().index() && !one.times.empty();
  });
  if (!of_sensors || rank == subject.run.watched.end()) return of_sensors;
  const double idle = 1 - subject.work.busy();
  const TracedProcess process = as_if_traced(*rank, idle, {subject.work.span().start, subject.work.span().end});
  Case sampled = subject;
  sampled.process = &process;
  sampled.phase = &process.whole;
  Finding finding = *of_sensors;
  std::vector<WeightedStack> weighted;
  for (const StackTime& time : rank->times) weighted.push_back({.stack = time.stack, .weight = time.seconds});
  finding.place =
      own_line_of(place_of(rank->stacks, common_line(rank->stacks, weighted, least_share_of_a_launching_line)));
  for (const auto rule : {data_loading, checkpointing, compiling, host_work}) {
    const std::optional<Finding> found = rule(sampled);
    if (!found || found->saving < least_share_of_the_gaps * idle) continue;
    // An operator that is called on a tensor has no frame, so its line looks like the host's own work.
    const bool may_be_launching =
        rule == host_work && found->place.inside.empty() && finding.id != FindingId::idle_gaps;
    if (may_be_launching) break;
    finding = *found;
    break;
  }
  const bool has_a_cause = finding.id == FindingId::data_loading || finding.id == FindingId::checkpointing ||
                           finding.id == FindingId::compiling;
  if (const ThreadState* rival = rival_for_the_gil(*rank); rival != nullptr && !has_a_cause) {
    finding.id = FindingId::gil_bound;
    finding.evidence =
        formatted("Waiting for the GIL: another thread held it here for {} of the time, and the GPU was idle for {}.",
                  percent_text(rival->gil_share), percent_text(idle));
    finding.advice = advice_for_the_gil;
    finding.place = standing_place(rank->stacks, rival->stack).first;
  }
  finding.host = rank->host;
  finding.pid = rank->pid;
  finding.rank = rank->identity.rank;
  return finding;
}

}  // namespace gpufacts::findings
