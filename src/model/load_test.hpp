#pragma once

#include "model/bench_result.hpp"
#include "model/recording.hpp"

// What `check --load` found.
namespace gpufacts::bench {

struct Outcome {
  enum { finished, interrupted, hung, failed } kind = finished;
  std::string detail{};  ///< What it hung in, or the error.
};

struct MemoryFindings {
  double bytes = 0;
  int patterns = 0;
  std::uint64_t wrong_words = 0;
};

struct BurnState {
  Result result{tests.data()};
  double seconds = 0;
  double latest_rate = 0;
};

/// What happened to one GPU under the load test. A stage that did not start has no outcome.
struct LoadedGpu {
  GpuResults benchmarks;
  std::optional<Outcome> memory_outcome{};
  MemoryFindings memory{};
  std::optional<Outcome> burn_outcome{};
  BurnState burn{};
  /// Two successive samples for each state of the link and of throttling that was seen while the load ran.
  std::vector<std::array<Gpu, 2>> under_load{};
  Recording recording{};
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

}  // namespace gpufacts::bench
