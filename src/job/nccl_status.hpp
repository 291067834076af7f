#pragma once

#include "model/job.hpp"

// NCCL's status service, which each rank offers on a port of its own host.
namespace gpufacts::job {

/// A query has crashed jobs that were making a communicator, so a job must have stood still for this long.
inline constexpr double seconds_before_asking_nccl = 60;

/// The ranks that an answer to VERBOSE STATUS names. Ranks keep their numbers only in a communicator of this size.
std::vector<NcclSuspect> suspects_in(std::string_view answer, std::optional<std::int64_t> world_size);

/// Asks once, if that is safe and could name a rank, and notes the outcome in the first of one job's ranks.
void ask_nccl(const std::vector<WatchedRank*>& ranks, std::uint16_t port);

}  // namespace gpufacts::job
