#pragma once

#include "analysis/health/check.hpp"
#include "bench/load_test.hpp"
#include "collect/request.hpp"

namespace gpufacts::health {

struct Options {
  /// Which GPUs, and how patiently. Its fields are read beside those that the rules need.
  Request request;
  std::optional<std::int64_t> expected_gpus{};
  /// Without it, no context is created.
  std::optional<double> load_seconds{};
  bool even_if_busy = false;
  bool redacts = false;
};

struct Examination {
  Snapshot snapshot;
  std::vector<Check> checks;
  bench::LoadTest load{};
};

/// Reads this machine and judges it.
Examination examine(const Options& options, const bench::Watcher& watcher);

}  // namespace gpufacts::health
