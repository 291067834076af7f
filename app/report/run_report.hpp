#pragma once

#include "model/run.hpp"
#include "report/html.hpp"

namespace gpufacts {

/// A GPU's name and figures.
Html recording_figures(const Recording& recording, const Reading<Interval>& working = {});
std::string run_report(const Run& run);

}  // namespace gpufacts
