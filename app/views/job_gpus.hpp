#pragma once

#include "model/run.hpp"
#include "terminal/line.hpp"
#include "views/profile_texts.hpp"

// The GPUs of a large job.
namespace gpufacts {

/// A row for each GPU, with its host.
TextTable table_of_all_gpus(const std::vector<const RunGpu*>& gpus);
/// The lowest, the median and the highest of each column, and the totals.
TextTable spread_of_gpus(const std::vector<const RunGpu*>& gpus);
/// The same as lines, with any GPUs that have failed.
Page spread_lines(const std::vector<const RunGpu*>& gpus, int columns);

}  // namespace gpufacts
