#pragma once

#include <filesystem>
#include <thread>

#include "unit/support.hpp"

namespace gpufacts {

inline const TrackerOptions quick{.interval_seconds = 0.11};

inline const std::string first_uuid = "GPU-0a1b2c3d-0000-4000-8000-00000000a100";

inline void pause_for(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

/// Tests wait for what must happen rather than for a time, since the machine may be loaded.
inline bool eventually(const std::function<bool()>& is_so) {
  for (int attempt = 0; attempt < 6000; ++attempt, pause_for(0.01)) {
    if (is_so()) return true;
  }
  return false;
}

/// An update over at least this long, all of it after the call.
inline Update update_over(Tracker& tracker, double seconds) {
  // A summary asks for a sample and waits for it.
  const auto sample_now = [&] {
    tracker.region("").end();
    tracker.summary("");
  };
  sample_now();
  tracker.update();
  pause_for(seconds);
  sample_now();
  return tracker.update();
}

/// The first update of which this is so.
inline Update update_where(Tracker& tracker, const std::function<bool(const Update&)>& is_so) {
  Update update;
  EXPECT_TRUE(eventually([&] { return is_so(update = tracker.update()); }));
  return update;
}

inline void spend(Tracker& tracker, std::string_view name, double seconds, Work work = {}) {
  const Region region = tracker.region(name, work);
  pause_for(seconds);
}

/// Their folders in /proc.
inline std::vector<std::string> sampler_threads() {
  std::vector<std::string> found;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (contents_of(task.path() / "comm") == "gpufacts-sample\n") found.push_back(task.path());
  }
  return found;
}

}  // namespace gpufacts
