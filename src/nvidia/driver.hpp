#pragma once

#include <shared_mutex>

#include "model/snapshot.hpp"
#include "os/fork_guard.hpp"

// The driver as a whole. Like every call into it, these may never return.
namespace gpufacts::nvidia {

/// Held around each series of calls on a Device, so that neither a restart nor a fork comes in between.
class Access {
 public:
  Access();

 private:
  ForkGuard fork_guard_;
  std::shared_lock<std::shared_mutex> lock_;
};

struct DriverStart {
  System system;
  std::optional<Problem> problem;
};
/// Makes NVML start some milliseconds sooner. It asks for huge pages and starts a thread, so it is only for the
/// gpufacts command, and never for a program that the library lives in.
void enable_fast_start();
/// Starts NVML unless it runs, and reads the count of GPUs and the wanted versions.
DriverStart start_driver(const FieldSet& wanted);

/// Counts NVML's starts in this process. Devices, and all that was made from them, belong to one start.
unsigned driver_generation();
/// Starts NVML anew, which a reloaded driver takes. It does nothing while any GPU answers, since a start fails beside a
/// lost GPU, or while any thread has Access.
void restart_driver_if_down();

}  // namespace gpufacts::nvidia
