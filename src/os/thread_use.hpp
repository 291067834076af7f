#pragma once

#include <thread>

namespace gpufacts {

/// What a thread has used of the CPU so far.
struct ThreadUse {
  std::thread::id thread{};
  double cpu_seconds = 0;
  long sleeps = 0;

  static ThreadUse of_calling_thread();
  /// Whether it slept for most of the seconds since the earlier reading. False if that was another thread's.
  [[nodiscard]] bool has_mostly_slept(const ThreadUse& earlier, double seconds) const;
};

}  // namespace gpufacts
