#pragma once

#include "model/profile.hpp"
#include "report/html.hpp"
#include "report/plot.hpp"

namespace gpufacts {

/// The step, the kernels and the idle time. Empty where nothing was traced.
Html profile_section(const Profile& profile);
/// A table and a chart. Nothing where the command had no regions.
Html regions_section(const Profile& profile, const TimeAxis& axis);

}  // namespace gpufacts
