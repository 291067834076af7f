#include "model/host_use.hpp"

#include <algorithm>

namespace gpufacts {

void HostInterval::add(const HostInterval& other, double share) {
  for (const auto sum :
       {&HostInterval::main_cpu, &HostInterval::worker_cpu, &HostInterval::compiler_cpu, &HostInterval::worker_seconds,
        &HostInterval::disk_wait_seconds, &HostInterval::bytes_read, &HostInterval::bytes_written}) {
    this->*sum += share * other.*sum;
  }
}

HostInterval HostUse::between(double start, double end) const {
  HostInterval sums{.start = start, .end = start};
  for (const HostInterval& interval : intervals) {
    const double overlap = std::min(end, interval.end) - std::max(start, interval.start);
    if (overlap <= 0) continue;
    sums.add(interval, overlap / interval.seconds());
    sums.end += overlap;
  }
  return sums;
}

}  // namespace gpufacts
