#pragma once

#include "model/phase.hpp"
#include "profile/definitions.hpp"

namespace gpufacts::profile {

/// The innermost loop that holds nearly all these calls and lies inside one of the user's own. The launches of such a
/// program repeat with each turn of that loop, so they do not show how many turns make a step.
std::optional<SourceLine> inner_loop_of(const std::map<StackId, double>& calls_by_stack, double periods,
                                        const Definitions& definitions);
/// A loop in JAX's compiled code has no line. It shows by kernels of the same call that skip most periods.
bool is_inside_a_compiled_call(const Phase& phase, double period, const Definitions& definitions);

}  // namespace gpufacts::profile
