#pragma once

#include <vector>

#include "nvidia/nvml.hpp"

// Questions whose call, layout or id depends on the driver's version.
namespace gpufacts::nvml {

struct Memory {
  u64 total;
  u64 free;
  u64 used;
  Reading<u64> reserved;  ///< Where missing, it is part of `used`.
};
Reading<Memory> get_memory(Handle device);

Reading<int> get_temperature(Handle device);
Reading<u64> get_throttle_mask(Handle device);
/// Takes one of the *_time fields.
Reading<double> get_throttled_seconds(Handle device, FieldId counter);
Reading<double> get_smoothing_field(Handle device, FieldId id);
/// The highest power limit that the board accepts or has, in watts.
Reading<double> get_power_ceiling(Handle device);

struct PowerSample {
  u64 microseconds;  ///< On the wall clock.
  double watts;
};
/// All that the driver's ring holds, oldest first.
Reading<std::vector<PowerSample>> get_power_samples(Handle device);

Reading<std::vector<unsigned>> get_nearest_cpus(Handle device);
Reading<std::vector<unsigned>> get_nearest_numa_nodes(Handle device);

enum class ProcessList { compute, graphics, mps };
Reading<std::vector<ProcessV2>> get_processes(Handle device, ProcessList list);

}  // namespace gpufacts::nvml
