#pragma once

#include "model/phase.hpp"

namespace gpufacts::profile {

/// Gaps between kernels, by their length. Up to `brief`, the host is merely too slow at launching. From `stall` on, the
/// GPU's own readings show a gap even while nothing is timed.
enum GapLength : std::uint8_t { brief, medium, stall };
inline constexpr double longest_brief_gap = 0.002;
inline constexpr double shortest_stall = 0.3;

/// Seconds, by the state of a GPU.
struct Times {
  double traced = 0;
  // Parts of the traced time.
  std::array<double, 3> idle{};  ///< By GapLength.
  double only_copying = 0;
  double only_communicating = 0;
  // The rest, as the GPU's readings tell it.
  double untraced_stalled = 0;
  double untraced_working = 0;
  double idle_while_working = 0;  ///< A part of the last.

  // Only of samples: the CPU time of their thread, and the time over which that is known.
  double cpu = 0;
  double cpu_known = 0;

  [[nodiscard]] double all_idle() const { return idle[brief] + idle[medium] + idle[stall]; }
  [[nodiscard]] double measured() const { return traced + untraced_stalled + untraced_working; }
  void add(const Times& other);
};

/// What the thread that feeds the GPU is doing in the driver.
enum class HostState : std::uint8_t {
  launching,   ///< It has just given the GPU work.
  silent,      ///< It has not for a while.
  waiting,     ///< For a GPU.
  copying,     ///< In a copy, which may wait for the GPU first.
  held_back,   ///< In a launch that takes long, as one does when the queue is full.
  allocating,  ///< Or freeing.
};

struct Activity {
  StackId stack = 0;
  HostState state = HostState::silent;
  auto operator<=>(const Activity&) const = default;
};

/// What one GPU did for one process in some time.
struct TimeTally {
  Times exact;
  /// Each sample counts with the GPU's state at its moment, so these are estimates, and serve to divide the exact
  /// times.
  std::map<Activity, Times> sampled;
  /// The seconds in which other threads ran Python.
  std::map<StackId, double> other_threads;

  void add(const TimeTally& other);
  [[nodiscard]] std::size_t entry_count() const { return sampled.size() + other_threads.size(); }
};

}  // namespace gpufacts::profile
