#pragma once

#include "model/run.hpp"

// A job's ranks, side by side.
namespace gpufacts {

/// Those of one job, on all the hosts that were seen.
using JobRanks = std::vector<const WatchedRank*>;
/// Each is in the order of its ranks.
std::vector<JobRanks> jobs_among(const std::vector<WatchedRank>& ranks);
/// The traced processes that run together, in the order of their ranks: one for each rank, or for each PID.
std::vector<const TracedProcess*> traced_ranks(const Profile& profile);

/// "Rank 2 (node03, PID 2724)"
std::string rank_name(std::optional<std::int64_t> rank, const std::string& host, std::int64_t pid);
/// The same for one, and "Ranks 0-1,3" for several.
std::string name_of(const JobRanks& ranks);
/// "0-1,3", cut short where that is long.
std::string short_range_list(std::vector<unsigned> numbers);

/// The share of its time in which a collective ran.
double share_in_collectives(const TracedProcess& process);
/// The share of the watch in which its thread waited for its GPU or in a collective. Nothing without stacks.
std::optional<double> share_waiting(const WatchedRank& rank);
bool is_a_wait_for_gpu(const Stacks& stacks, StackId stack);
/// Whether it has no collective under way, and so waits for kernels of its own. That shows where each of the others
/// keeps NCCL's proxy thread busy.
bool alone_has_no_collective(const WatchedRank& rank, const JobRanks& all);

struct RankRow {
  std::string job;
  std::optional<std::int64_t> rank;
  std::string host;
  std::int64_t pid;
  std::optional<std::int64_t> gpu;
  Reading<double> step;
  Reading<double> waiting;
  /// Where it stands, or where most of its time goes.
  Place place;
};
/// Of the ranks that were watched, or else of those that were traced.
std::vector<RankRow> rank_rows(const Run& run);

}  // namespace gpufacts
