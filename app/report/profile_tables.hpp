#pragma once

#include "model/run.hpp"
#include "report/html.hpp"
#include "report/plot.hpp"
#include "views/profile_texts.hpp"

// The parts of a profile's report. Each is empty where it has nothing to show.
namespace gpufacts {

Html titled_table(const TextTable& table);

Html step_section(const Run& run);
Html rank_section(const Run& run);
/// Operators, flame graphs, kernels, idle time and driver calls.
Html time_sections(const Run& run);
/// The steps' times over the run, and the phases.
Html steps_section(const Profile& profile, const TimeAxis& axis);
Html regions_section(const Profile& profile, const TimeAxis& axis);

}  // namespace gpufacts
