#pragma once

#include "model/job.hpp"
#include "model/recording.hpp"

namespace gpufacts {

GpuState state_in(const Interval& interval, const Gpu& gpu);
/// The share of its measured time in which the GPU spun.
double spinning_share(const Recording& recording);

}  // namespace gpufacts
