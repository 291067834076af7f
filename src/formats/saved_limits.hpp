#pragma once

#include <cstddef>
#include <cstdint>

namespace gpufacts {

/// Of what must be in memory at once: a line, or one document of a log with the text around it.
inline constexpr std::size_t largest_document = std::size_t{64} << 20U;
/// Of a whole log. `nvidia-smi -q -x -l 1` writes 18 GB in a day on 8 GPUs.
inline constexpr std::size_t largest_stream = std::size_t{32} << 30U;

inline constexpr std::int64_t largest_gpu_index = 1023;
inline constexpr std::size_t deepest_nesting = 64;
/// JSON values or XML elements. The snapshot of the largest machine that fits has under a million.
inline constexpr std::size_t most_nodes = 2'000'000;
/// Of all the packed tables in a run. A GPU's longest recording has 37,000.
inline constexpr std::size_t most_table_rows = 2'000'000;
/// Of a job, on all its hosts. With their processes, more would not fit a file.
inline constexpr std::size_t most_gpus_of_a_job = 4096;

/// Which GPUs' readings over time to read from a run. They are most of what a rank's file holds.
enum class Timelines { all, not_of_left_out_gpus };

/// How many more rows of each kind a file may hold. A row of a few bytes grows to hold every field, so memory must be
/// bounded by count as well as by size.
struct RowLimits {
  std::size_t gpus = 256;
  std::size_t instances = 2048;
  std::size_t processes = 65536;
  std::size_t pairs = 32768;
  std::size_t other_devices = 4096;
  std::size_t rdma_ports = 4096;
  std::size_t pci_devices = 1024;
  std::size_t problems = 4096;
};

}  // namespace gpufacts
