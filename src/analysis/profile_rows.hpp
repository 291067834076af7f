#pragma once

#include "model/run.hpp"

// A profile's lists, merged over processes or cut to a length.
namespace gpufacts {

/// The kernels and the idle time of all the processes on one GPU.
struct GpuRows {
  std::int64_t gpu;
  Phase rows;
};
/// In the order of the run's GPUs. Those without a traced process are left out.
std::vector<GpuRows> rows_by_gpu(const Run& run);
/// The same over all traced GPUs. Shares are their means, and counts and seconds their sums.
Phase mean_rows(const Run& run);

struct RowCaps {
  std::size_t kernels;
  std::size_t operators;
  std::size_t idle;
  std::size_t driver_calls;

  [[nodiscard]] RowCaps shared_by(std::size_t count) const;
};
/// Rows beyond the caps are summed by class, cause or function, so that each list still adds up.
Phase capped(Phase phase, const RowCaps& caps);

}  // namespace gpufacts
