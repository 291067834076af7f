#pragma once

#include "profile/definitions.hpp"
#include "profile/sliced.hpp"
#include "profile/time_tally.hpp"

namespace gpufacts::profile {

/// Fills in a phase's idle time by cause, line and stack, and the shares of its other states. The phase must have its
/// calls already. Tracing may have slowed the program by at most the given seconds.
void add_idle_time(Phase& phase, const TimeTally& tally, const Definitions& definitions, double seconds_of_tracing);

/// When the long gaps of each cause were, merged into a few spans.
std::map<IdleCause, std::vector<TimeSpan>> stalls_in(const Sliced<TimeTally>& tally, const TimeSpan& span,
                                                     const Definitions& definitions);

}  // namespace gpufacts::profile
