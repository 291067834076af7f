#pragma once

#include "analysis/working_span.hpp"
#include "model/profile.hpp"

namespace gpufacts {

/// Pauses in a GPU's work, as the dips of its power show them. Those under about 40 ms do not show.
struct PowerGaps {
  std::vector<TimeSpan> gaps;
  /// The part of the working span whose power was looked at: all of it, or the last minutes of a long one.
  TimeSpan watched;

  [[nodiscard]] double share() const;
  /// Half of the idle time lies in gaps that are at least this long.
  [[nodiscard]] double usual_seconds() const;
};

/// Nothing where power is read too seldom, or shows no gap.
std::optional<PowerGaps> power_gaps_in(const WorkingSpan& work);

}  // namespace gpufacts
