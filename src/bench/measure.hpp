#pragma once

#include "bench/result.hpp"
#include "bench/runner.hpp"
#include "bench/targets.hpp"
#include "bench/workloads.hpp"

namespace gpufacts::bench {

/// Short enough for a display's watchdog and for Ctrl-C.
inline constexpr double longest_shot_seconds = 0.05;

/// The size at which a shot takes about this long. Clears the flag if a trial comes out wrong.
std::uint64_t size_for(Workload& workload, double seconds, Pulse& pulse, bool& all_right);

/// A few short shots, over before a power cap can act. Sets measured, spread, clock and verified.
void measure_burst(Workload& workload, Result& result, Pulse& pulse);
/// The same over many seconds, with power and work per joule.
void measure_sustained(Workload& workload, Result& result, double seconds, unsigned gpu_index, Pulse& pulse);

/// Shots spread evenly over a run of any length, in bounded memory. A wrong one is always kept.
class ShotLog {
 public:
  void add(const Shot& shot);
  [[nodiscard]] std::vector<Shot> kept() && { return std::move(kept_); }

 private:
  std::vector<Shot> kept_;
  std::uint64_t seen_ = 0;
  std::uint64_t stride_ = 1;
};

/// Sets the figures from the shot with the median rate.
void summarise(std::vector<Shot> shots, bool all_right, Result& result);

/// Reads the GPU's clocks, link and throttling as a test ends, and holds the result against theory.
void observe_and_compare(Result& result, const Target& target);

}  // namespace gpufacts::bench
