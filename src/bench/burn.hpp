#pragma once

#include "bench/result.hpp"
#include "bench/runner.hpp"
#include "bench/targets.hpp"

// Work that looks for faults, not for speed.
namespace gpufacts::bench {

struct MemoryFindings {
  double bytes = 0;
  int patterns = 0;
  std::uint64_t wrong_words = 0;
};

/// Writes random patterns and their inverses over nine tenths of the free memory, and reads each back.
/// It ends with the first pattern that reads wrong, so that no later hang or Ctrl-C can lose the finding.
MemoryFindings test_memory(const Target& target, Pulse& pulse);

struct BurnState {
  Result result{tests.data()};
  double seconds = 0;
  double latest_rate = 0;
};

/// Verified tensor work, or FP32 where there is none, until the time is up or a result is wrong.
void burn(const Target& target, double seconds, Pulse& pulse, Shared<BurnState>& state);

}  // namespace gpufacts::bench
