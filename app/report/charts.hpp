#pragma once

#include "model/host_use.hpp"
#include "model/recording.hpp"
#include "report/plot.hpp"

namespace gpufacts {

/// For a page with the charts of so many GPUs.
TimeAxis time_axis(double seconds, std::size_t gpu_count);

/// Power, activity, clock, temperature, memory and PCIe traffic over time, as far as they were measured.
Html timeline_charts(const Recording& recording, const TimeAxis& axis);

/// The cores that the command kept busy.
Html host_chart(const HostUse& host, const TimeAxis& axis);

}  // namespace gpufacts
