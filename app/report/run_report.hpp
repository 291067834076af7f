#pragma once

#include "formats/run_json.hpp"
#include "report/html.hpp"

namespace gpufacts {

/// A GPU's heading, figures and timelines.
Html recording_section(const track::Recording& recording);
std::string run_report(const Run& run);

}  // namespace gpufacts
