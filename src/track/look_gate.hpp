#pragma once

#include <atomic>
#include <mutex>
#include <shared_mutex>

namespace gpufacts::track {

/// Keeps the process's trackers off the program's side streams. A look at one crashes the driver if the stream is gone,
/// or if another thread begins or ends a capture on it meanwhile.
class LookGate {
 public:
  static LookGate& of_this_process();

  /// It owns no lock during a pause, and nothing may be looked at then.
  [[nodiscard]] std::shared_lock<std::shared_mutex> try_to_look();
  /// Waits for the looks that are under way, and holds up the next ones.
  [[nodiscard]] std::unique_lock<std::shared_mutex> hold_up_looks() { return std::unique_lock(looks_); }
  /// Waits for the looks that are under way. Pauses may overlap.
  void pause();
  void resume();

 private:
  std::shared_mutex looks_;
  std::atomic<int> pauses_{0};
};

}  // namespace gpufacts::track
