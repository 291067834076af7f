#pragma once

#include "model/recording.hpp"
#include "report/html.hpp"

namespace gpufacts {

/// Power, activity, clock, temperature, memory and PCIe traffic over time, as far as they were measured.
Html timeline_charts(const Recording& recording);

}  // namespace gpufacts
