#pragma once

#include "model/run.hpp"
#include "profile/process_trace.hpp"

namespace gpufacts::profile {

/// Gives the run's profile its processes and its step, and starts each GPU's working span after the warm-up. Gives
/// false if kernels ran on a GPU that the run does not have.
bool summarize(Run& run, const std::vector<const ProcessTrace*>& traces);

}  // namespace gpufacts::profile
