#pragma once

#include "bench/runner.hpp"
#include "bench/targets.hpp"
#include "model/bench_result.hpp"

// Work that looks for faults, not for speed.
namespace gpufacts::bench {

/// Writes random patterns and their inverses over nine tenths of the free memory, and reads each back.
/// It ends with the first pattern that reads wrong, so that no later hang or Ctrl-C can lose the finding.
MemoryFindings test_memory(const Target& target, Heartbeat& heartbeat);

/// Verified tensor work, or FP32 where there is none, until the time is up or a result is wrong.
void burn(const Target& target, double seconds, Heartbeat& heartbeat, Shared<BurnState>& state);

}  // namespace gpufacts::bench
