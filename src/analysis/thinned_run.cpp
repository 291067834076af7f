#include "analysis/thinned_run.hpp"

#include <set>

#include "analysis/profile_rows.hpp"

namespace gpufacts {
namespace {

/// Before, in and after the working span.
constexpr std::size_t parts_of_a_run = 3;

bool is_collective_operator(const OperatorUse& use) {
  return use.kernels.front().kind.kernel_class == KernelClass::communication;
}

/// Moves the operators that are to stay before the others, and gives their number.
std::size_t put_kept_operators_first(std::vector<OperatorUse>& operators, const SlimRows& rows) {
  std::size_t collectives = 0;
  std::size_t others = 0;
  std::vector<OperatorUse> kept;
  std::vector<OperatorUse> rest;
  for (OperatorUse& use : operators) {
    const bool is_collective = is_collective_operator(use);
    const bool stays = is_collective ? ++collectives <= rows.collective_operators : ++others <= rows.other_operators;
    use.stack = 0;
    use.inputs.clear();
    use.shape = {};
    if (stays && !is_collective) use.kernels.resize(1);
    (stays ? kept : rest).push_back(std::move(use));
  }
  const std::size_t count = kept.size();
  std::ranges::move(rest, std::back_inserter(kept));
  operators = std::move(kept);
  return count;
}

}  // namespace

void make_slim(TracedProcess& process, const SlimRows& rows) {
  Phase& whole = process.whole;
  whole.driver_calls = std::vector<DriverCallUse>();
  whole.stacks = std::vector<StackUse>();
  whole.stalls.clear();
  const std::size_t operators = put_kept_operators_first(whole.operators, rows);
  whole = capped(std::move(whole),
                 {.kernels = rows.others, .operators = operators, .idle = rows.others, .driver_calls = 0});
  for (IdleUse& use : whole.idle) use.stack = 0;
  whole.kernels.shrink_to_fit();
  whole.operators.shrink_to_fit();
  whole.idle.shrink_to_fit();

  process.stacks = Stacks();
  process.phases = std::vector<Phase>();
  process.steps = std::vector<StepBin>();
  process.first_compilation.reset();
  process.events = TraceEvents();
  std::vector<TimedCollective>& timed = process.collectives;
  timed.erase(timed.begin(), timed.end() - static_cast<std::ptrdiff_t>(std::min(timed.size(), rows.timed_collectives)));
}

bool is_slim(const TracedProcess& process) {
  return process.whole.stacks.empty() && process.whole.driver_calls.empty() && process.stacks.frames.size() == 1;
}

void drop_timeline(RunGpu& gpu) {
  Recording& recording = gpu.recording;
  const auto part_of = [&](const Interval& interval) {
    const double middle = (interval.start + interval.end) / 2;
    return !gpu.working || middle < gpu.working->start ? 0 : middle <= gpu.working->end ? 1 : 2;
  };
  std::vector<Interval> parts;
  int last_part = -1;
  for (const Interval& interval : recording.intervals) {
    const int part = part_of(interval);
    part > last_part ? parts.push_back(interval) : parts.back().absorb(interval);
    last_part = std::max(last_part, part);
  }
  recording.intervals = std::move(parts);
  recording.power_steps = std::vector<PowerStep>();
  recording.recent_power = std::deque<PowerStep>();
}

bool has_dropped_timeline(const RunGpu& gpu) {
  return gpu.recording.intervals.size() <= parts_of_a_run && gpu.recording.power_steps.empty();
}

void thin_out(Run& run, std::size_t whole, const SlimRows& rows) {
  std::set<std::int64_t> with_timelines;
  for (std::size_t i = 0; run.profile && i < run.profile->processes.size(); ++i) {
    TracedProcess& process = run.profile->processes[i];
    if (i >= whole || is_slim(process)) make_slim(process, rows);
    if (i < whole) with_timelines.insert(process.gpu);
  }
  for (RunGpu& gpu : run.gpus) {
    const std::int64_t index = gpu.recording.gpu.index();
    if (with_timelines.size() < whole && !gpu.left_out && !has_dropped_timeline(gpu)) with_timelines.insert(index);
    if (!with_timelines.contains(index)) drop_timeline(gpu);
  }
}

}  // namespace gpufacts
