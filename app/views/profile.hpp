#pragma once

#include "model/run.hpp"
#include "terminal/line.hpp"

// Each takes a run with a profile, and shows as much as was traced.
namespace gpufacts {

Page step_lines(const Run& run, int columns);
/// Phases, operators, idle time, driver calls and regions.
Page rank_lines(const Run& run, int columns);
Page profile_tables(const Run& run, int columns);

}  // namespace gpufacts
