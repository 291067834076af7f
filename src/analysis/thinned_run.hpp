#pragma once

#include "model/run.hpp"

// A job of many ranks keeps only a few of them whole, and of the others what it takes to compare ranks.
namespace gpufacts {

/// A job with more processes than this is thinned.
inline constexpr std::size_t most_whole_processes = 32;

/// How many rows of a process are not summed.
struct SlimRows {
  std::size_t collective_operators = 500;
  std::size_t other_operators = 24;
  /// Of kernels, and of idle time.
  std::size_t others = 8;
  std::size_t timed_collectives = TimedCollective::most;
};

/// Drops its stacks, phases, steps, driver calls and events. Its lists still add up.
void make_slim(TracedProcess& process, const SlimRows& rows = {});
[[nodiscard]] bool is_slim(const TracedProcess& process);

/// Leaves one interval each for the times before, in and after its working span, so that its figures stay.
void drop_timeline(RunGpu& gpu);
[[nodiscard]] bool has_dropped_timeline(const RunGpu& gpu);

/// Keeps the first so many processes whole, and as many GPUs' timelines: of their GPUs, or else of the first.
void thin_out(Run& run, std::size_t whole, const SlimRows& rows);

}  // namespace gpufacts
