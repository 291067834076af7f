#pragma once

#include "formats/json_members.hpp"
#include "model/run.hpp"

namespace gpufacts {

/// Adds the table of ranks to a profile, and to any run the ranks that were watched.
void add_job(JsonObject& document, const Run& run);
/// The run's GPUs must have been read.
std::vector<WatchedRank> watched_in(const MemberReader& document, const Run& run);

}  // namespace gpufacts
