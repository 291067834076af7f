#include "model/host_use.hpp"

#include <algorithm>

namespace gpufacts {

void HostStretch::add(const HostStretch& other, double share) {
  for (const auto sum :
       {&HostStretch::main_cpu, &HostStretch::worker_cpu, &HostStretch::compiler_cpu, &HostStretch::worker_seconds,
        &HostStretch::disk_wait_seconds, &HostStretch::bytes_read, &HostStretch::bytes_written}) {
    this->*sum += share * other.*sum;
  }
}

HostStretch HostUse::between(double start, double end) const {
  HostStretch sums{.start = start, .end = start};
  for (const HostStretch& stretch : stretches) {
    const double overlap = std::min(end, stretch.end) - std::max(start, stretch.start);
    if (overlap <= 0) continue;
    sums.add(stretch, overlap / stretch.seconds());
    sums.end += overlap;
  }
  return sums;
}

}  // namespace gpufacts
