#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/load_test.hpp"
#include "os/worker.hpp"

namespace gpufacts::bench {

/// Called about ten times a second while work goes on. It returns false to stop it.
using Watcher = std::function<bool(const std::string& activity, double done)>;

struct Task {
  int cuda_ordinal;
  std::function<void(Heartbeat&)> work;
};

/// Runs each task on a Worker, so that a hung GPU or Ctrl-C need not wait for a kernel.
std::vector<Outcome> run_watched(const std::vector<Task>& tasks, double timeout_seconds, const Watcher& watcher);

}  // namespace gpufacts::bench
