#pragma once

#include "analysis/ranks.hpp"
#include "analysis/thread_states.hpp"

// Whether a job that makes no progress is hung, and whose fault that is.
namespace gpufacts {

struct Standstill {
  Finding finding;
  /// For which nothing has moved.
  double seconds = 0;
  /// It is hung, or waits for a rank that cannot be seen. Otherwise it has a reason that will pass.
  bool is_alarming = false;
  /// Some rank waits for its GPU, or in a collective.
  bool has_waiters = false;
  /// A GPU spins, and it is not known for whom.
  bool nccl_may_tell_more = false;
};
/// Nothing for a job that makes progress.
std::optional<Standstill> standstill_of(const JobRanks& ranks);

/// Whether it is frozen in a wait for its GPU, or in a collective.
bool waits_for_the_job(const WatchedRank& rank);

}  // namespace gpufacts
