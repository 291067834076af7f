#pragma once

#include "analysis/working_span.hpp"
#include "model/run.hpp"

namespace gpufacts {

/// What held back the work of one GPU, as far as its own readings tell.
std::vector<Finding> findings_of_work(const WorkingSpan& work);

/// Takes a share from 0 to 1.
inline std::string percent_text(double share) { return display(100 * share, Unit::percent); }

}  // namespace gpufacts
