#pragma once

#include "profile/definitions.hpp"

namespace gpufacts::profile {

/// The innermost loop that holds nearly all these calls and lies inside one of the user's own. The launches of such a
/// program repeat with each turn of that loop, so they do not show how many turns make a step.
std::optional<SourceLine> inner_loop_of(const std::map<StackId, double>& calls_by_stack, double periods,
                                        const Definitions& definitions);

}  // namespace gpufacts::profile
