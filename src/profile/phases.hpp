#pragma once

#include "model/profile.hpp"
#include "profile/step_finder.hpp"

namespace gpufacts::profile {

/// Marks in a row. Two or more of them bound some steps.
using Marks = std::span<const StepMark>;

/// Without the warm-up at its start and the stray marks at its end. Steps before the given time were slowed by tracing,
/// and are left out too, if there are enough others.
Marks steady_marks(const StepSeries& series, double slowed_until);
Marks marks_within(Marks marks, const TimeSpan& span);

/// Only its times and its count. Nothing for fewer than two steps.
std::optional<Step> step_between(Marks marks);
double launches_in_a_step(Marks marks);
std::vector<StepBin> binned(Marks marks);

/// Divides the span where the step's time changes for good, and around other work that takes the steps' place.
std::vector<TimeSpan> phases_in(const TimeSpan& span, Marks marks);

}  // namespace gpufacts::profile
