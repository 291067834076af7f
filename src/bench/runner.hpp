#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "os/worker.hpp"

namespace gpufacts::bench {

/// Thrown inside work that was asked to stop.
struct Cancelled : std::exception {};

/// How work on one thread shows that it is alive, and learns that it should stop.
class Pulse {
 public:
  struct State {
    std::string activity;
    double done = 0;  ///< From 0 to 1.
    double time = 0;
  };

  /// Both throw Cancelled once it should stop.
  void begin(std::string activity, double done);
  void beat();

  [[nodiscard]] State state() const { return state_.copy(); }
  void cancel() { is_cancelled_ = true; }

 private:
  Shared<State> state_;
  std::atomic<bool> is_cancelled_{false};
};

/// Called about ten times a second while work goes on. It returns false to stop it.
using Watcher = std::function<bool(const std::string& activity, double done)>;

struct Outcome {
  enum { finished, interrupted, hung, failed } kind = finished;
  std::string detail{};  ///< What it hung in, or the error.
};

/// Runs each piece of work on a thread of its own, so that a hung GPU or Ctrl-C need not wait for a kernel. Work that
/// shows no sign of life for the timeout is left behind, and so must own all that it uses.
std::vector<Outcome> run_watched(const std::vector<std::function<void(Pulse&)>>& work, double timeout_seconds,
                                 const Watcher& watcher);

}  // namespace gpufacts::bench
