#include "profile/idle_time.hpp"

#include <set>

#include "analysis/places.hpp"
#include "profile/idle_estimate.hpp"

namespace gpufacts::profile {
namespace {

/// A line that waits and launches no more than this for each wait, as `if x.isnan().any()` does, is there to wait.
constexpr double most_launches_for_a_wait = 8;
/// No thread that also waits launches this often.
constexpr double most_launches_a_second_between_waits = 50'000;
/// A library's line is shown beneath the user's if it has this much of the time.
constexpr double least_share_beneath = 0.5;
/// Fewer samples than this do not tell whether a thread ran.
constexpr double least_seconds_for_cpu = 0.1;
/// A slice is marked for a cause that left the GPU idle for this much of it.
constexpr double least_marked_share = 0.3;
constexpr std::size_t most_stall_marks = 200;

using LineKey = std::pair<std::string_view, std::int64_t>;

LineKey key_of(const SourceLine& line) { return {line.file, line.line}; }

/// The causes that need no look at the gaps.
std::optional<IdleCause> holding_cause(const Activity& activity, const Definitions& definitions) {
  const std::optional<IdleCause> cause = definitions.meaning_of(activity.stack).cause;
  if (cause && cause != IdleCause::synchronizing) return cause;
  return activity.state == HostState::allocating ? std::optional(IdleCause::allocating) : std::nullopt;
}

class Causes {
 public:
  Causes(const Phase& phase, const TimeTally& tally, const Definitions& definitions)
      : tally_(tally), definitions_(definitions), stacks_(definitions.stacks()) {
    for (const StackUse& use : phase.stacks) launches_[line_of(use.stack)] += use.launches;
    std::map<LineKey, double> waits;
    for (const DriverCallUse& use : phase.driver_calls) {
      if (use.kind == CallKind::wait && !use.place.file.empty()) waits[key_of(use.place)] += use.count;
    }
    for (const auto& [line, count] : waits) {
      if (launches_[line] <= most_launches_for_a_wait * count) waiting_lines_.insert(line);
    }
    // A line such as `float(f(x))` may spend its time in the launches of `f`, whatever its stack says.
    for (const auto& [line, count] : launches_) {
      if (count > most_launches_a_second_between_waits * phase.span.seconds()) launching_lines_.insert(line);
    }
    // JAX waits on threads of its own, so only the stack shows it.
    for (const auto& [activity, times] : tally.sampled) {
      if (is_in_a_wait({.stack = activity.stack})) waiting_lines_.insert(line_of(activity.stack));
    }
  }

  Judgement judge(const Activity& activity) {
    const std::optional<IdleCause> cause = holding_cause(activity, definitions_);
    const auto key =
        cause ? std::tuple(cause, LineKey(), false) : std::tuple(cause, line_of(activity.stack), is_held(activity));
    return {.group = groups_.try_emplace(key, groups_.size()).first->second, .holds_up_the_host = cause.has_value()};
  }

  [[nodiscard]] std::map<IdleCause, Split> of(const IdleEstimate& estimate) const {
    std::map<IdleCause, Split> causes;
    for (const auto& [activity, seconds] : estimate.longer) {
      // A wait for this GPU would have ended.
      const IdleCause otherwise = activity.state == HostState::waiting ? IdleCause::other_gpu : IdleCause::host_work;
      causes[holding_cause(activity, definitions_).value_or(otherwise)].add(activity, seconds);
    }
    for (const auto& [activity, seconds] : estimate.brief) causes[cause_of_brief_gap(activity)].add(activity, seconds);
    causes[IdleCause::tracing].add({}, estimate.tracing);

    // A host that did not wait for the GPU would use that time to launch ahead, and so close as much of the brief gaps.
    Split waits;
    for (const auto& [activity, times] : tally_.sampled) {
      // Freeing memory waits for the GPU too.
      const std::optional<IdleCause> cause = holding_cause(activity, definitions_);
      if (cause ? cause == IdleCause::allocating : is_in_a_wait(activity)) waits.add(activity, busy_seconds(times));
    }
    Split& launching = causes[IdleCause::launching];
    const double closed = std::min(launching.total(), waits.total());
    launching = launching.scaled_to(launching.total() - closed);
    for (const auto& [activity, seconds] : waits.scaled_to(closed)) {
      causes[holding_cause(activity, definitions_).value_or(IdleCause::synchronizing)].add(activity, seconds);
    }
    return causes;
  }

  [[nodiscard]] bool is_held(const Activity& activity) const {
    return activity.state == HostState::held_back || is_in_a_wait(activity);
  }

 private:
  static double busy_seconds(const Times& times) {
    const double busy_share = times.traced > 0 ? 1 - times.all_idle() / times.traced : 1;
    return busy_share * (times.traced + times.untraced_working);
  }

  [[nodiscard]] LineKey line_of(StackId stack) const {
    return key_of(stacks_.frames[line_frame_of(stacks_, stack)].line);
  }

  [[nodiscard]] bool is_in_a_wait(const Activity& activity) const {
    if (activity.state == HostState::waiting || activity.state == HostState::copying) return true;
    return definitions_.meaning_of(activity.stack).cause == IdleCause::synchronizing &&
           !launching_lines_.contains(line_of(activity.stack));
  }

  [[nodiscard]] IdleCause cause_of_brief_gap(const Activity& activity) const {
    const LineKey line = line_of(activity.stack);
    if (is_in_a_wait(activity) || waiting_lines_.contains(line)) return IdleCause::synchronizing;
    const auto launches = launches_.find(line);
    const bool is_dispatching = (activity.stack != 0 && launches != launches_.end() && launches->second > 0) ||
                                passes_through(stacks_, activity.stack, "torch.") ||
                                passes_through(stacks_, activity.stack, "jax.");
    return activity.state != HostState::silent || is_dispatching ? IdleCause::launching : IdleCause::host_work;
  }

  const TimeTally& tally_;
  const Definitions& definitions_;
  const Stacks& stacks_;
  std::map<LineKey, double> launches_;
  std::set<LineKey> waiting_lines_;
  std::set<LineKey> launching_lines_;
  std::map<std::tuple<std::optional<IdleCause>, LineKey, bool>, std::uint64_t> groups_;
};

/// One cause's time at one of the user's lines.
IdleUse use_of(IdleCause cause, const std::vector<std::pair<Activity, double>>& parts, const TimeTally& tally,
               const Definitions& definitions) {
  const Stacks& stacks = definitions.stacks();
  IdleUse use{.cause = cause};
  std::vector<WeightedStack> weighted;
  Times sampled;
  for (const auto& [activity, seconds] : parts) {
    use.seconds += seconds;
    weighted.push_back({.stack = activity.stack, .weight = seconds});
    if (tally.sampled.contains(activity)) sampled.add(tally.sampled.at(activity));
  }
  use.share = use.seconds / tally.exact.measured();
  use.stack = std::ranges::max(weighted, {}, &WeightedStack::weight).stack;
  const StackMeaning meaning = definitions.meaning_of(use.stack);
  use.place = {stacks.frames[meaning.own_frame].line, meaning.inside};
  const StackFrame& beneath = stacks.frames[common_line(stacks, weighted, least_share_beneath)];
  if (beneath.origin == Origin::library && cause >= IdleCause::synchronizing) use.place.beneath = beneath.line;
  if (sampled.cpu_known >= least_seconds_for_cpu) use.cpu_share = std::min(1.0, sampled.cpu / sampled.cpu_known);
  return use;
}

void add_mark(std::vector<TimeSpan>& marks, const TimeSpan& span, double smallest_gap) {
  if (marks.empty() || span.start - marks.back().end >= smallest_gap) return marks.push_back(span);
  marks.back().end = span.end;
}

}  // namespace

void add_idle_time(Phase& phase, const TimeTally& tally, const Definitions& definitions, double seconds_of_tracing) {
  const Times& exact = tally.exact;
  if (exact.measured() <= 0) return;
  Causes causes(phase, tally, definitions);
  const IdleEstimate estimate = estimate_idle_time(
      tally, [&](const Activity& activity) { return causes.judge(activity); }, seconds_of_tracing);

  std::map<StackId, StackUse> stacks;
  for (const StackUse& use : phase.stacks) stacks[use.stack] = use;
  for (const auto& [stack, seconds] : tally.other_threads) stacks[stack].other_thread_seconds = seconds;
  for (const auto& [cause, split] : causes.of(estimate)) {
    std::map<LineKey, std::vector<std::pair<Activity, double>>> by_line;
    for (const auto& [activity, seconds] : split) {
      const StackId own_frame = definitions.meaning_of(activity.stack).own_frame;
      by_line[key_of(definitions.stacks().frames[own_frame].line)].emplace_back(activity, seconds);
      stacks[activity.stack].idle_seconds += seconds;
    }
    for (const auto& [line, parts] : by_line) phase.idle.push_back(use_of(cause, parts, tally, definitions));
  }
  std::ranges::stable_sort(phase.idle, std::greater(), &IdleUse::seconds);
  phase.stacks.clear();
  for (auto& [stack, use] : stacks) {
    use.stack = stack;
    phase.stacks.push_back(use);
  }

  Times held;
  Times all;
  for (const auto& [activity, times] : tally.sampled) {
    all.add(times);
    if (causes.is_held(activity)) held.add(times);
  }
  if (all.measured() > 0) phase.host_waiting = held.measured() / all.measured();
  phase.only_copying = estimate.only_copying / exact.measured();
  // The windows tell the mix of the work, and all of the span how much of it there was.
  const double traced_busy = exact.traced - exact.all_idle();
  if (traced_busy > 0) phase.only_communicating = exact.only_communicating / traced_busy * (1 - phase.idle_share());
}

std::map<IdleCause, std::vector<TimeSpan>> stalls_in(const Sliced<TimeTally>& tally, const TimeSpan& span,
                                                     const Definitions& definitions) {
  std::map<IdleCause, std::vector<TimeSpan>> marks;
  for (const auto& [start, slice] : tally.slices()) {
    if (span.overlap_with(start, slice.end) == 0) continue;
    std::map<IdleCause, double> seconds;
    for (const auto& [activity, times] : slice.tally.sampled) {
      seconds[holding_cause(activity, definitions).value_or(IdleCause::host_work)] +=
          times.idle[medium] + times.idle[stall] + times.only_copying + times.untraced_stalled +
          times.idle_while_working;
    }
    for (const auto& [cause, idle] : seconds) {
      if (idle < least_marked_share * (slice.end - start)) continue;
      add_mark(marks[cause], {start, slice.end}, span.seconds() / most_stall_marks);
    }
  }
  return marks;
}

}  // namespace gpufacts::profile
