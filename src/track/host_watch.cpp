#include "track/host_watch.hpp"

#include <algorithm>
#include <utility>

#include "analysis/standstill.hpp"
#include "job/attach.hpp"
#include "os/host.hpp"
#include "os/thread_use.hpp"
#include "os/threads.hpp"
#include "track/job_use.hpp"
#include "track/line_watch.hpp"

namespace gpufacts::track {
namespace {

constexpr double seconds_between_looks = 0.5;
// Stacks are read so often in that time. An attached watch's pace falls in step with no round number.
constexpr int stacks_between_looks = 5;
constexpr int attached_stacks_between_looks = 23;
constexpr std::size_t most_ranks_at_a_time = 16;
/// When there are this many, neighbours merge.
constexpr std::size_t most_host_intervals = 4096;
constexpr std::size_t most_identities = 4096;

/// However many processes there are, watching them takes about this share of a core at most.
constexpr double most_share_of_a_core = 0.05;
constexpr double seconds_between_descriptions = 1;
// A job that is being ended stirs once more, and its launcher waits half a minute for the last rank.
constexpr double longest_end_seconds = 45;
constexpr double longest_stir_seconds = 5;

void append(std::vector<HostInterval>& intervals, const HostInterval& interval, double shortest_seconds) {
  if (intervals.empty() || intervals.back().seconds() >= shortest_seconds) return intervals.push_back(interval);
  intervals.back().add(interval);
  intervals.back().end = interval.end;
}

job::Pids pids_of(const job::Ranks& ranks) {
  job::Pids pids;
  for (const auto& [pid, identity] : ranks) pids.insert(pid);
  return pids;
}

}  // namespace

class HostWatch::Watcher {
 public:
  Watcher(Options options, State& state) : options_(std::move(options)), state_(state) {}

  void run(Heartbeat& heartbeat) {
    if (options_.attaches && !attach()) return;
    const int cores = ProcessTree::usable_cores(options_.attaches ? pids_of(ranks_) : job::Pids{0});
    state_.result.update([&](Result& result) { result.use.cores = cores; });
    const int turns = options_.attaches ? attached_stacks_between_looks : stacks_between_looks;
    for (int turn = 1; !state_.should_stop; ++turn, heartbeat.beat()) {
      look_at_stacks(most_ranks_at_a_time);
      lines_.pause_until(deadline_in(seconds_between_looks / turns), job_);
      if (state_.should_stop || turn < turns || steady_seconds() < next_look_) continue;
      turn = 0;
      const double start = steady_seconds();
      const double cpu_before = ThreadUse::of_calling_thread().cpu_seconds;
      look_at_processes();
      if (!options_.attaches && start >= next_description_) describe_command();
      // On a busy machine a look mostly waits, and the CPU's clock may move in coarse ticks.
      const double cost = std::min(steady_seconds() - start, ThreadUse::of_calling_thread().cpu_seconds - cpu_before);
      next_look_ = start + cost / most_share_of_a_core;
    }
    if (!options_.attaches) return look_at_stacks(ranks_.size());
    look_at_processes();
    job_.look(steady_seconds(), ranks_.size());
    state_.result.update([ranks = describe(true)](Result& result) { result.ranks = ranks; });
  }

 private:
  bool attach() {
    const job::GpuWatch gpus = options_.gpus->copy();
    ranks_ = job::ranks_to_attach_to(finder_, options_.pid, gpus.pids(), !gpus.has_unknown_process());
    if (ranks_.empty()) return false;
    state_.result.update([&](Result& result) {
      result.identities = ranks_;
      for (const auto& [pid, identity] : ranks_) {
        if (const auto port = finder_.launch_of(pid).nccl_port) result.nccl_ports[identity.job] = *port;
      }
    });
    // What they used before is no part of this watch.
    use_ = JobUse(pids_of(ranks_));
    last_look_ = steady_seconds() - options_.start;
    use_.look(0, last_look_, {});
    lines_.follow(ranks_, use_.members(), job_);
    job_.follow(ranks_, use_.members(), steady_seconds());
    return true;
  }

  void look_at_stacks(std::size_t most_ranks) {
    job_.look(steady_seconds(), most_ranks);
    lines_.look(job_);
    state_.result.update([&](Result& result) {
      result.use.last_line = lines_.last_line();
      result.use.first_crash = lines_.first_crash();
    });
  }

  void find_ranks_of_command() {
    ranks_ = finder_.ranks_among(use_.members(), use_.cuda_users(), use_.main_processes_before_cuda());
    for (auto& [pid, identity] : ranks_) {
      // Where gpufacts is itself one of the ranks, their siblings are out of its sight.
      const auto has_started_it = [&](std::int64_t one) { return finder_.launch_of(one).is_launcher; };
      if (std::ranges::none_of(job::ancestors_of(pid, use_.members()), has_started_it)) identity.local_size.reset();
    }
  }

  void look_at_processes() {
    const double now = steady_seconds() - options_.start;
    const job::Pids listed = options_.gpus->update([](const job::GpuWatch& gpus) { return gpus.pids(); });
    const HostInterval interval = use_.look(std::exchange(last_look_, now), now, listed);
    if (!options_.attaches) find_ranks_of_command();
    std::erase_if(ranks_, [&](const auto& entry) { return !use_.members().contains(entry.first); });
    lines_.follow(ranks_, use_.members(), job_);
    job_.follow(ranks_, use_.members(), steady_seconds());
    state_.result.update([&](Result& result) {
      HostUse& use = result.use;
      use.first_crash = lines_.first_crash();
      use.has_cuda_process = use_.has_seen_cuda();
      if (use.intervals.size() == most_host_intervals) {
        shortest_seconds_ = 2 * now / most_host_intervals;
        for (const HostInterval& old : std::exchange(use.intervals, {})) append(use.intervals, old, shortest_seconds_);
      }
      append(use.intervals, interval, shortest_seconds_);
    });
  }

  std::vector<WatchedRank> describe(bool reads_the_log) {
    job::GpuWatch gpus = options_.gpus->copy();
    if (reads_the_log) gpus.note_xids();
    return job_.describe(gpus, options_.attaches);
  }

  void describe_command() {
    const double now = steady_seconds();
    next_description_ = now + seconds_between_descriptions;
    const std::vector<WatchedRank> ranks = describe(is_alarming_);
    is_alarming_ = was_alarming(ranks);
    const bool stands_still =
        std::ranges::any_of(jobs_among(ranks), [](const JobRanks& job) { return standstill_of(job).has_value(); });
    if (std::ranges::count(ranks, GpuState::working, &WatchedRank::gpu_state) == 0) last_rest_ = now;
    state_.result.update([&](Result& result) {
      const bool is_past = now - last_standstill_ > longest_end_seconds || now - last_rest_ > longest_stir_seconds;
      if (stands_still && (is_past || ranks.size() >= result.ranks.size() || !was_alarming(result.ranks))) {
        result.ranks = ranks;
        last_standstill_ = now;
      } else if (is_past) {
        result.ranks.clear();
      }
      if (!ranks.empty()) result.last_ranks = ranks;
      for (const WatchedRank& rank : ranks) {
        if (result.identities.size() < most_identities) result.identities[rank.pid] = rank.identity;
      }
    });
    if (options_.listener) options_.listener(ranks);
  }

  static bool was_alarming(const std::vector<WatchedRank>& ranks) {
    return std::ranges::any_of(jobs_among(ranks), [](const JobRanks& job) {
      const std::optional<Standstill> standstill = standstill_of(job);
      return standstill && standstill->is_alarming;
    });
  }

  const Options options_;
  State& state_;
  const std::string host_ = host_names().value_or(HostNames()).host;
  job::RankFinder finder_{host_};
  job::Ranks ranks_;
  JobUse use_{{}};
  job::JobWatch job_{host_};
  LineWatch lines_;

  bool is_alarming_ = false;
  double last_look_ = 0;
  double shortest_seconds_ = 0;
  // In steady seconds.
  double next_look_ = 0;
  double next_description_ = 0;
  double last_standstill_ = 0;
  double last_rest_ = 0;
};

HostWatch::HostWatch(Options options)
    : worker_("host", never, [options = std::move(options), state = state_](Heartbeat& heartbeat) {
        Watcher(options, *state).run(heartbeat);
      }) {}

HostWatch::Result HostWatch::finish() {
  worker_.heartbeat().cancel();
  Result result = state_->result.copy();
  const auto add_source = [](std::optional<Place>& line) {
    if (line) line->source = python::Sources().line(line->file, line->line);
  };
  add_source(result.use.last_line);
  if (result.use.first_crash) add_source(result.use.first_crash->last_line);
  return result;
}

}  // namespace gpufacts::track
