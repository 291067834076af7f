#include "analysis/thread_states.hpp"

#include "analysis/places.hpp"
#include "analysis/stack_meaning.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

/// A pause is nothing new unless it is this much longer than any before.
constexpr double least_excess_over_earlier = 1.5;
constexpr double least_gil_share_of_a_rival = 0.6;

}  // namespace

bool is_frozen(const ThreadState& thread) {
  return thread.frozen_seconds >=
         std::max(least_frozen_seconds, least_excess_over_earlier * thread.longest_earlier_freeze);
}

bool stays_put(const ThreadState& thread) { return is_frozen(thread) || thread.loop_seconds >= least_frozen_seconds; }

std::size_t feeder_among(const std::vector<ThreadState>& threads, const Stacks& stacks) {
  const ThreadState& first = threads.front();
  // A backward pass runs its hooks and custom functions on a thread that Python did not start.
  if (is_frozen(first) && first.wait == Wait::lock && passes_through(stacks, first.stack, "torch.autograd.")) {
    const auto is_autograds = [&](const ThreadState& thread) {
      return !passes_through(stacks, thread.stack, "threading._bootstrap");
    };
    const auto found = std::find_if(threads.begin() + 1, threads.end(), is_autograds);
    if (found != threads.end()) return static_cast<std::size_t>(found - threads.begin());
  }
  const bool takes_from_a_queue = passes_through(stacks, first.stack, "queue.");
  const bool leaves_the_work = (only_waits_for_others(stacks, first.stack) && !takes_from_a_queue) ||
                               (first.wait == Wait::sleep && is_frozen(first));
  if (!leaves_the_work || meaning_of(stacks, first.stack).cause) return 0;
  // A heartbeat sleeps, and a pool's thread waits for work.
  const auto works = [&](const ThreadState& thread) {
    const bool is_idle = thread.wait == Wait::sleep || thread.wait == Wait::connection ||
                         (only_waits_for_others(stacks, thread.stack) && !meaning_of(stacks, thread.stack).cause);
    return line_frame_of(stacks, thread.stack) != 0 && !is_idle &&
           (first.wait != Wait::sleep || thread.wait == Wait::running);
  };
  const auto found = std::ranges::find_if(threads, works);
  return found != threads.end() ? static_cast<std::size_t>(found - threads.begin()) : 0;
}

bool only_waits_for_others(const Stacks& stacks, StackId stack) {
  const std::string& function = stacks.frames[stack].function;
  return function.starts_with("threading.") || function.starts_with("selectors.") ||
         is_among(function, "socket.accept concurrent.futures.thread._worker asyncio.runners.run");
}

const ThreadState* rival_for_the_gil(const WatchedRank& rank) {
  const auto most = std::ranges::max_element(rank.other_threads, {}, &ThreadState::gil_share);
  return most != rank.other_threads.end() && most->gil_share >= least_gil_share_of_a_rival ? &*most : nullptr;
}

std::pair<Place, std::string> standing_place(const Stacks& stacks, StackId stack) {
  // Code that was passed to `eval` has no line to show.
  while (stacks.frames[stack].line.file == "<string>" && own_frame_of(stacks, stacks.frames[stack].caller) != 0)
    stack = stacks.frames[stack].caller;
  const StackId own = own_frame_of(stacks, stack);
  const StackId line = line_frame_of(stacks, stack);
  const StackFrame& frame = stacks.frames[own != 0 ? own : line != 0 ? line : stack];
  Place place{frame.line};
  if (own != 0 && own != line) place.beneath = stacks.frames[line].line;
  return {place, frame.function};
}

}  // namespace gpufacts
