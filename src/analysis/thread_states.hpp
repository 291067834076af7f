#pragma once

#include "model/job.hpp"

namespace gpufacts {

/// A slow rank can hold the others up for nearly this long in each step.
inline constexpr double least_frozen_seconds = 2.5;
/// In bytes a second. A loop that waits and logs writes less.
inline constexpr double least_rate_of_saving = 100e3;

/// Nothing about it has changed for longer than a slow step would explain.
bool is_frozen(const ThreadState& thread);
/// It is frozen, or has stayed that long within a few lines.
bool stays_put(const ThreadState& thread);
/// Whether the stack ends in a wait for another thread, for events or for a client.
bool only_waits_for_others(const Stacks& stacks, StackId stack);
/// The place of the one that does the process's own work, among threads from the oldest to the newest.
std::size_t feeder_among(const std::vector<ThreadState>& threads, const Stacks& stacks);
/// Another thread that keeps the GIL from the one that feeds the GPU, or null.
const ThreadState* rival_for_the_gil(const WatchedRank& rank);
/// The line to show for a stack, which is the user's own where there is one, and the function that it is in.
std::pair<Place, std::string> standing_place(const Stacks& stacks, StackId stack);

}  // namespace gpufacts
