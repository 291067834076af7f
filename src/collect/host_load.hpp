#pragma once

#include "model/snapshot.hpp"

namespace gpufacts {

/// Reads how busy the host's CPUs are, and how full its memory.
class HostLoad {
 public:
  static constexpr FieldSet fields =
      FieldSet().add<Scope::system>({"host.utilization.cpu", "host.memory.total", "host.memory.used"});

  /// One whose first reading covers the time from now.
  static HostLoad begun();
  /// The CPUs' share is since the call before; at the first, since boot.
  void read(System& system);

 private:
  Reading<double> cpu_percent();

  double busy_ticks_ = 0;
  double all_ticks_ = 0;
};

}  // namespace gpufacts
