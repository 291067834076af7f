#pragma once

#include "profile/names.hpp"
#include "profile/tally.hpp"

namespace gpufacts::profile {

/// A GPU's idle time by cause and line, the largest first. Shares are of the tally's measured time.
std::vector<IdleUse> idle_time_in(const Tally& tally, const Names& names);

/// The traced seconds in which only a copy ran, for a checkpoint or a loader. They count as that cause's idle time.
double copies_of_known_causes(const Tally& tally, const Names& names);

/// When the long gaps of each cause were, merged into a few spans.
std::map<IdleCause, std::vector<TimeSpan>> stalls_in(const SlicedTally& tally, const TimeSpan& span,
                                                     const Names& names);

}  // namespace gpufacts::profile
