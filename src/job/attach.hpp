#pragma once

#include "job/rank_finder.hpp"

namespace gpufacts::job {

/// The ranks of the job that the process belongs to or has started. Without one, those of every job on these GPUs,
/// whose processes the driver lists. Where it cannot list them all, any that has started CUDA counts.
Ranks ranks_to_attach_to(RankFinder& finder, std::optional<std::int64_t> pid, const Pids& listed, bool is_list_whole);

}  // namespace gpufacts::job
