#pragma once

#include "model/phase.hpp"
#include "model/recording.hpp"

namespace gpufacts::profile {

/// Gives a step its kernels, its operations and its share of the peak, from the sums of a phase with this many steps.
void add_work(Step& step, const Phase& phase, double steps_in_phase, const Recording& recording);

/// Of one GPU.
Reading<double> energy_of(const Step& step, const Recording& recording);

}  // namespace gpufacts::profile
