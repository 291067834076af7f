#include "job/job_watch.hpp"

#include <bit>
#include <cmath>
#include <utility>

#include "analysis/places.hpp"
#include "analysis/standstill.hpp"
#include "base/format.hpp"
#include "catalog/collectives.hpp"
#include "os/thread_wait.hpp"

namespace gpufacts::job {
namespace {

/// A process's use of the CPU is a mean over about this long.
constexpr double seconds_of_use = 2;
constexpr double least_cores_of_a_busy_child = 0.05;
constexpr std::size_t most_described_children = 64;
/// A collective is queued at once, so its rank stands at the next line that needs the GPU.
constexpr std::int64_t lines_above_for_a_collective = 3;

/// Also where the process has another root.
std::string path_in(std::int64_t pid, const std::string& file) {
  return file.starts_with('/') ? formatted("/proc/{}/root{}", pid, file) : "";
}

}  // namespace

void JobWatch::follow(const Ranks& ranks, const ProcessTree::Members& members, double now) {
  std::erase_if(processes_, [&](const auto& entry) { return !ranks.contains(entry.first); });
  for (const auto& [pid, identity] : ranks) {
    Process& process = processes_.try_emplace(pid, Process{.identity = identity, .first_seen = now}).first->second;
    process.identity = identity;
    // A shell may yet become a Python, but each search waits twice as long as the last.
    const bool may_have_python = !process.stacks && process.why_no_stacks.reason == Reason::no_data;
    if (!may_have_python || !std::has_single_bit(++process.attempts)) continue;
    const Reading<python::Runtime> runtime = python::find_runtime(pid);
    if (runtime) process.stacks.emplace(pid, *runtime);
    if (!runtime) process.why_no_stacks = runtime.missing();
  }
  const double seconds = now - std::exchange(followed_at_, now).value_or(now);
  std::map<std::int64_t, Use> before = std::exchange(uses_, {});
  for (const auto& [pid, member] : members) {
    const std::vector<std::int64_t> ancestors = ancestors_of(pid, members);
    const auto rank = std::ranges::find_if(ancestors, [&](std::int64_t one) { return ranks.contains(one); });
    if (rank == ancestors.end() && !ranks.contains(pid)) continue;
    Use& use = uses_[pid] = before.try_emplace(pid, Use{.member = member}).first->second;
    const auto follow_rate = [&](double& rate, double growth) {
      if (seconds > 0) rate += (1 - std::exp(-seconds / seconds_of_use)) * (std::max(0.0, growth) / seconds - rate);
    };
    follow_rate(use.cores, member.cpu_seconds - use.member.cpu_seconds);
    follow_rate(use.bytes_written_a_second, member.bytes_written - use.member.bytes_written);
    use.member = member;
    use.rank = ranks.contains(pid) ? std::nullopt : std::optional(*rank);
    const std::optional<std::int64_t> turns = turns_of(pid, pid);
    use.turns.see(turns ? static_cast<std::size_t>(*turns) : std::hash<double>()(member.cpu_seconds), now);
  }
  now_ = now;
}

void JobWatch::look(double now, std::size_t most_ranks) {
  for (std::size_t count = 0; count < std::min(most_ranks, processes_.size()); ++count) {
    auto next = processes_.upper_bound(last_looked_at_);
    if (next == processes_.end()) next = processes_.begin();
    last_looked_at_ = next->first;
    if (next->second.stacks) next->second.stacks->look(now);
  }
  now_ = now;
}

StackId JobWatch::copy_stack(WatchedRank& rank, const Stacks& from, StackId stack) {
  StackId id = 0;
  for (const StackId original : from.path_to(stack)) {
    StackFrame frame = from.frames[original];
    const auto [entry, is_new] = copied_.try_emplace({id, frame.function, frame.line}, rank.stacks.frames.size());
    frame.caller = std::exchange(id, entry->second);
    if (!is_new) continue;
    if (frame.origin != Origin::framework) {
      frame.line.source = sources_.line(path_in(rank.pid, frame.line.file), frame.line.line);
    }
    rank.stacks.frames.push_back(std::move(frame));
  }
  return id;
}

void JobWatch::add_threads(WatchedRank& rank, const StackWatch& watch, bool with_times) {
  std::vector<const StackWatch::SeenThread*> seen;
  std::vector<ThreadState> states;
  for (const StackWatch::SeenThread& thread : watch.threads()) {
    if (thread.stack == 0) continue;
    seen.push_back(&thread);
    states.push_back(watch.state_of(thread));
    states.back().stack = copy_stack(rank, watch.stacks(), thread.stack);
  }
  if (states.empty()) return;
  if (seen.front() == &watch.threads().front()) states.front().keeps_waking = rank.thread.keeps_waking;
  const std::size_t feeder = feeder_among(states, rank.stacks);
  rank.thread = states[feeder];
  states.erase(states.begin() + static_cast<std::ptrdiff_t>(feeder));
  rank.other_threads = std::move(states);
  for (const auto& [stack, time] : seen[feeder]->times) {
    if (with_times) rank.times.emplace_back(time).stack = copy_stack(rank, watch.stacks(), stack);
  }
  for (const StackId id : rank.stacks.path_to(rank.thread.stack)) {
    if (rank.collective.empty()) rank.collective = catalog::collective_named(rank.stacks.frames[id].function);
  }
  const SourceLine line = rank.stacks.frames[line_frame_of(rank.stacks, rank.thread.stack)].line;
  for (const std::string& source :
       sources_.lines_leading_to(path_in(rank.pid, line.file), line.line, lines_above_for_a_collective)) {
    if (rank.collective.empty()) rank.collective = catalog::collective_called_in(source);
  }
}

void JobWatch::add_children(WatchedRank& rank) {
  for (const auto& [pid, use] : uses_) {
    if (use.rank != rank.pid || rank.children.size() == most_described_children) continue;
    ChildState child{
        .pid = pid,
        .is_compiler = catalog::is_compiler(use.member.name) && !use.member.has_exited,
        .is_busy = (use.cores >= least_cores_of_a_busy_child || use.bytes_written_a_second >= least_rate_of_saving) &&
                   !use.member.has_exited,
        .thread = state_without_stack(pid, use.turns)};
    const bool may_be_stuck = stays_put(rank.thread) && stays_put(child.thread);
    if (const auto runtime = may_be_stuck ? python::find_runtime(pid) : Reason::no_data) {
      StackWatch watch(pid, *runtime);
      watch.look(now_);
      if (!watch.threads().empty()) child.thread.stack = copy_stack(rank, watch.stacks(), watch.threads()[0].stack);
    }
    rank.children.push_back(std::move(child));
  }
}

std::vector<WatchedRank> JobWatch::describe(const GpuWatch& gpus, bool with_times) {
  std::map<std::string, Pids> jobs;
  for (const auto& [pid, use] : uses_) jobs[processes_.at(use.rank.value_or(pid)).identity.job].insert(pid);
  std::vector<WatchedRank> ranks;
  for (auto& [pid, process] : processes_) {
    WatchedRank rank{.host = host_,
                     .pid = pid,
                     .identity = process.identity,
                     .seconds = now_ - process.first_seen,
                     .cores = uses_.at(pid).cores,
                     .bytes_written_a_second = uses_.at(pid).bytes_written_a_second,
                     .thread = state_without_stack(pid, uses_.at(pid).turns)};
    if (rank.thread.wait == Wait::exited) continue;
    copied_.clear();
    if (process.stacks && process.stacks->has_ended()) {
      rank.why_no_stacks = "Python has ended in it";
    } else if (process.stacks) {
      add_threads(rank, *process.stacks, with_times);
      if (!rank.identity.rank && !rank.identity.world_size) rank.identity.rank = process.stacks->spawned_as();
    } else {
      rank.why_no_stacks = process.why_no_stacks.detail;
    }
    add_children(rank);
    gpus.describe(rank, jobs[process.identity.job], uses_.at(pid).member.started);
    ranks.push_back(std::move(rank));
  }
  return ranks;
}

}  // namespace gpufacts::job
