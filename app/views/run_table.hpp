#pragma once

#include "model/run.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

/// What several GPUs are, a row of figures for each, and their total.
Page run_table(const std::vector<const RunGpu*>& gpus, int columns);

}  // namespace gpufacts
