#pragma once

#include "model/host_use.hpp"
#include "os/worker.hpp"

namespace gpufacts::track {

/// Records what the processes that this one starts do on the host, in bounded memory.
class HostWatch {
 public:
  /// Times count from this start, in steady seconds.
  explicit HostWatch(double start);

  /// It does not wait for a look that is under way.
  HostUse finish();

 private:
  std::shared_ptr<Shared<HostUse>> use_ = std::make_shared<Shared<HostUse>>();
  Worker worker_;
};

}  // namespace gpufacts::track
