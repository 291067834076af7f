#pragma once

#include "bench/runner.hpp"

namespace gpufacts::bench {

/// Benchmarks each GPU, tests all their memory, then loads them all at once.
LoadTest run_load_test(const Snapshot& snapshot, double seconds, bool even_if_busy, double timeout_seconds,
                       const Watcher& watcher);

}  // namespace gpufacts::bench
