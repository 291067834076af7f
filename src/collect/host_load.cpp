#include "collect/host_load.hpp"

#include <algorithm>
#include <utility>

#include "os/host.hpp"

namespace gpufacts {

Reading<double> HostLoad::cpu_percent() {
  const Reading<CpuTimes> times = cpu_times();
  if (!times) return times.missing();
  const auto [busy, all] = *times;
  if (all <= all_ticks_) return Missing{Reason::no_data, "no new sample"};
  return std::clamp(100 * (busy - std::exchange(busy_ticks_, busy)) / (all - std::exchange(all_ticks_, all)), 0.0,
                    100.0);
}

HostLoad HostLoad::begun() {
  HostLoad load;
  System unused;
  load.read(unused);
  return load;
}

void HostLoad::read(System& system) {
  system.set("host.utilization.cpu", cpu_percent());
  const HostMemory memory = host_memory();
  system.set("host.memory.total", memory.total);
  system.set("host.memory.used", combine(memory.total, memory.available, std::minus<>()));
}

}  // namespace gpufacts
