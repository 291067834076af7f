#pragma once

#include "bench/burn.hpp"
#include "bench/suite.hpp"
#include "collect/request.hpp"
#include "track/recording.hpp"

namespace gpufacts::health {

/// What happened to one GPU under the load test. A stage that did not start has no outcome.
struct LoadedGpu {
  bench::GpuResults benchmarks;
  std::optional<bench::Outcome> memory_outcome{};
  bench::MemoryFindings memory{};
  std::optional<bench::Outcome> burn_outcome{};
  bench::BurnState burn{};
  /// Two successive samples for each state of the link and of throttling that was seen while the load ran.
  std::vector<std::array<Gpu, 2>> under_load{};
  track::Recording recording{};
  /// Of the sustained load alone.
  Reading<double> mean_power{};
  Reading<double> hot_seconds{};
};

struct LoadTest {
  std::vector<LoadedGpu> gpus;
  bool was_interrupted = false;
  double seconds = 0;
  /// How many had to be loaded for the test to count.
  std::int64_t expected_gpus = 0;
};

/// Benchmarks each GPU, tests all their memory, then loads them all at once.
LoadTest run_load_test(const Snapshot& snapshot, double seconds, bool even_if_busy, double timeout_seconds,
                       const bench::Watcher& watcher);

}  // namespace gpufacts::health
