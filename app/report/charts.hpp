#pragma once

#include "report/html.hpp"
#include "track/recording.hpp"

namespace gpufacts {

/// Power, activity, clock, temperature, memory and PCIe traffic over time, as far as they were measured.
Html timeline_charts(const track::Recording& recording);

}  // namespace gpufacts
