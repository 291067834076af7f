#include "analysis/ranks.hpp"

#include <set>

#include "analysis/places.hpp"
#include "analysis/stack_meaning.hpp"
#include "analysis/standstill.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "catalog/collectives.hpp"

namespace gpufacts {
namespace {

/// Processes without ranks belong together if their spans overlap by this share.
constexpr double least_overlap_of_ranks = 0.5;
/// A line that leaves the GPU without this rank's work for so much of the time is the rank's line.
constexpr double least_share_without_kernels = 0.25;

Place line_of(const TracedProcess& process) {
  const Phase& whole = process.whole;
  const bool waits_for_its_host = 1 - whole.kernel_seconds() / whole.span.seconds() >= least_share_without_kernels;
  const auto idle = std::ranges::find_if(whole.idle, [](const IdleUse& use) { return !use.place.file.empty(); });
  if (waits_for_its_host && idle != whole.idle.end()) return idle->place;
  std::map<Place, double> seconds;
  for (const OperatorUse& use : whole.operators) {
    if (!use.place.file.empty())
      seconds[use.place.called_from ? Place{*use.place.called_from} : use.place] += use.seconds;
  }
  const auto largest = std::ranges::max_element(seconds, {}, [](const auto& entry) { return entry.second; });
  return largest != seconds.end() ? largest->first : Place();
}

Place line_of(const WatchedRank& rank) {
  std::map<Place, double> seconds;
  for (const StackTime& time : rank.times) seconds[standing_place(rank.stacks, time.stack).first] += time.seconds;
  if (seconds.empty() || is_frozen(rank.thread)) return standing_place(rank.stacks, rank.thread.stack).first;
  return std::ranges::max_element(seconds, {}, [](const auto& entry) { return entry.second; })->first;
}

RankRow row_of(const TracedProcess& process) {
  return {.job = "",
          .rank = process.rank,
          .host = process.host,
          .pid = process.pid,
          .gpu = process.gpu,
          .step = process.whole.step.map(&Step::seconds),
          .waiting = share_in_collectives(process),
          .place = line_of(process)};
}

RankRow row_of(const WatchedRank& rank) {
  const Missing untraced{Reason::no_data, "no kernels were traced"};
  const std::optional<double> waiting = share_waiting(rank);
  return {.job = rank.identity.job,
          .rank = rank.identity.rank,
          .host = rank.host,
          .pid = rank.pid,
          .gpu = rank.gpu,
          .step = untraced,
          .waiting = waiting ? Reading<double>(*waiting) : untraced,
          .place = line_of(rank)};
}

// It has started CUDA to count the GPUs, and now waits for the ranks to end.
bool only_supervises(const WatchedRank* rank) {
  const auto is_in = [&](std::string_view call) { return passes_through(rank->stacks, rank->thread.stack, call); };
  return !rank->identity.rank && (is_in("torch.multiprocessing.spawn.join") || is_in("multiprocessing.process.join"));
}

}  // namespace

std::vector<JobRanks> jobs_among(const std::vector<WatchedRank>& ranks) {
  std::map<std::string_view, std::size_t> places;
  std::vector<JobRanks> jobs;
  std::set<std::pair<std::string_view, std::int64_t>> seen;
  for (const WatchedRank& rank : ranks) {
    // A host may have been asked under two names.
    if (!seen.emplace(rank.host, rank.pid).second) continue;
    const auto [place, is_new] = places.try_emplace(rank.identity.job, jobs.size());
    (is_new ? jobs.emplace_back() : jobs[place->second]).push_back(&rank);
  }
  for (JobRanks& job : jobs) {
    if (!std::ranges::all_of(job, only_supervises)) std::erase_if(job, only_supervises);
    std::ranges::stable_sort(job, {}, [](auto* rank) { return rank->identity.rank; });
  }
  return jobs;
}

std::vector<const TracedProcess*> traced_ranks(const Profile& profile) {
  std::vector<const TracedProcess*> ranks;
  std::set<std::tuple<std::optional<std::int64_t>, std::string_view, std::int64_t>> seen;
  for (const TracedProcess& process : profile.processes) {
    if (!process.has_operators() || process.whole.span.seconds() <= 0) continue;
    const TimeSpan& lead = profile.processes.front().whole.span;
    const bool runs_along =
        process.whole.span.overlap_with(lead.start, lead.end) >= least_overlap_of_ranks * lead.seconds();
    const bool is_a_rank = process.rank || (!profile.processes.front().rank && runs_along);
    const auto key = process.rank ? std::tuple(process.rank, std::string_view(), std::int64_t{0})
                                  : std::tuple(process.rank, std::string_view(process.host), process.pid);
    if (is_a_rank && seen.insert(key).second) ranks.push_back(&process);
  }
  std::ranges::stable_sort(ranks, {}, [](auto* process) { return std::pair(process->rank, process->pid); });
  return ranks;
}

std::string rank_name(std::optional<std::int64_t> rank, const std::string& host, std::int64_t pid) {
  const std::string where = host.empty() ? "" : host + ", ";
  if (rank) return formatted("Rank {} ({}PID {})", *rank, where, pid);
  return formatted("Process {}{}", pid, host.empty() ? "" : " on " + host);
}

std::string short_range_list(std::vector<unsigned> numbers) {
  constexpr std::size_t longest_list = 24;
  std::ranges::sort(numbers);
  const std::string list = range_list(numbers);
  return list.size() <= longest_list ? list : list.substr(0, list.rfind(',', longest_list)) + ",…";
}

std::string name_of(const JobRanks& ranks) {
  const WatchedRank& first = *ranks.front();
  if (ranks.size() == 1) return rank_name(first.identity.rank, first.host, first.pid);
  const bool have_ranks = std::ranges::all_of(ranks, [](auto* rank) { return rank->identity.rank.has_value(); });
  std::vector<unsigned> numbers;
  for (auto* rank : ranks) numbers.push_back(static_cast<unsigned>(have_ranks ? *rank->identity.rank : rank->pid));
  return formatted("{} {}", have_ranks ? "Ranks" : "Processes", short_range_list(numbers));
}

double share_in_collectives(const TracedProcess& process) {
  double seconds = 0;
  for (const OperatorUse& use : process.whole.operators) {
    if (use.kernels.front().kind.kernel_class == KernelClass::communication) seconds += use.seconds;
  }
  return std::min(1.0, seconds / process.whole.span.seconds());
}

bool is_a_wait_for_gpu(const Stacks& stacks, StackId stack) {
  const std::string& source = stacks.frames[stack].line.source;
  return catalog::waits_for_gpu(source) || !catalog::collective_called_in(source).empty() ||
         contains(source, ".wait()") || passes_through(stacks, stack, "torch.distributed.distributed_c10d.") ||
         meaning_of(stacks, stack).cause == IdleCause::synchronizing;
}

std::optional<double> share_waiting(const WatchedRank& rank) {
  if (is_frozen(rank.thread) && rank.thread.stack != 0) return waits_for_the_job(rank) ? 1 : 0;
  double all = 0;
  double waiting = 0;
  for (const StackTime& time : rank.times) {
    all += time.seconds;
    if (is_a_wait_for_gpu(rank.stacks, time.stack)) waiting += time.seconds;
  }
  return all > 0 ? std::optional(waiting / all) : std::nullopt;
}

bool alone_has_no_collective(const WatchedRank& rank, const JobRanks& all) {
  // CUDA spins on one core while it waits for a kernel, and the proxy on another.
  constexpr double least_cores_of_a_wait = 0.5;
  constexpr double least_cores_with_a_proxy = 1.3;
  const auto has_a_proxy = [](const WatchedRank* one) { return one->cores >= least_cores_with_a_proxy; };
  return rank.collective.empty() && !has_a_proxy(&rank) && rank.cores >= least_cores_of_a_wait &&
         std::ranges::count_if(all, has_a_proxy) + 1 == std::ssize(all);
}

std::vector<RankRow> rank_rows(const Run& run) {
  const std::vector<const TracedProcess*> traced =
      run.profile ? traced_ranks(*run.profile) : std::vector<const TracedProcess*>();
  std::vector<RankRow> rows;
  for (const JobRanks& job : jobs_among(run.watched)) {
    if (!run.command.empty() && !standstill_of(job)) continue;
    for (const WatchedRank* rank : job) {
      RankRow& row = rows.emplace_back(row_of(*rank));
      const auto same = std::ranges::find_if(
          traced, [&](const TracedProcess* process) { return process->pid == row.pid && process->host == row.host; });
      if (same != traced.end()) row.step = (*same)->whole.step.map(&Step::seconds);
    }
  }
  if (!rows.empty()) return rows;
  for (const TracedProcess* process : traced) rows.push_back(row_of(*process));
  return rows;
}

}  // namespace gpufacts
