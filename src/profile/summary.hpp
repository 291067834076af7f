#pragma once

#include "model/run.hpp"
#include "profile/process_trace.hpp"

namespace gpufacts::profile {

/// Fills in the run's profile from all that was traced, and starts each working span after the warm-up.
void summarize(Run& run, Accounts accounts, const std::optional<CountedSteps>& steps);

}  // namespace gpufacts::profile
