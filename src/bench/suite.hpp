#pragma once

#include "bench/runner.hpp"
#include "bench/targets.hpp"
#include "model/bench_result.hpp"

namespace gpufacts::bench {

struct Plan {
  std::vector<const Test*> tests;
  std::optional<double> sustain_seconds{};
  double timeout_seconds = 30;

  static Plan of_every_test();
};

struct SuiteResults {
  std::vector<GpuResults> gpus;  ///< One for each target.
  bool was_interrupted = false;
};

/// One GPU at a time, so that none takes power or host bandwidth from another; then each pair.
SuiteResults run_suite(const Snapshot& snapshot, const std::vector<Target>& targets, const Plan& plan,
                       const Watcher& watcher);

}  // namespace gpufacts::bench
