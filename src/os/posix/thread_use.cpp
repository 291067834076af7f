#include "os/thread_use.hpp"

#include <sys/resource.h>

namespace gpufacts {

ThreadUse ThreadUse::of_calling_thread() {
  rusage use{};
  getrusage(RUSAGE_THREAD, &use);
  const auto seconds_of = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return {.thread = std::this_thread::get_id(),
          .cpu_seconds = seconds_of(use.ru_utime) + seconds_of(use.ru_stime),
          .sleeps = use.ru_nvcsw};
}

// The CPU time alone would not do: it may move only at the scheduler's ticks, and stands still while others run.
bool ThreadUse::has_mostly_slept(const ThreadUse& earlier, double seconds) const {
  return thread == earlier.thread && sleeps > earlier.sleeps && cpu_seconds - earlier.cpu_seconds < seconds / 2;
}

}  // namespace gpufacts
