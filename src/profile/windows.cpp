#include "profile/windows.hpp"

namespace gpufacts::profile {
namespace {

using protocol::Mode;

// What a call costs a host-bound program, and the share of its time that all windows together may cost.
constexpr double seconds_to_label_a_call = 20e-6;
constexpr double seconds_to_time_a_call = 1.5e-6;
constexpr double budget_share = 0.004;
constexpr double largest_budget = 1;
/// A window that must end at once would show nothing.
constexpr double least_budget = 0.1;

constexpr double shortest_labelling = 0.05;
/// A short program's kernels may never come again.
constexpr double least_labelled_calls = 100;
/// PyTorch's work on the CPU is slowed by labelling too.
constexpr double longest_labelling_without_calls = 2;
// A window times the GPU for this long, and for this many periods of the calls, unless it reaches the limit first.
constexpr double shortest_window = 0.7;
constexpr double least_periods = 1.5;
constexpr double longest_window = 6;
/// A long silence of the tracer was not all work.
constexpr double longest_tick = 0.5;

constexpr double shortest_pause = 2;
constexpr double pause_growth = 3;
constexpr double longest_pause = 600;

// Patterns differ from this factor between their rates of calls, or this difference between their busy shares.
constexpr double least_change_of_rate = 1.3;
constexpr double least_change_of_busy = 0.15;
constexpr double shortest_pattern = 1;
constexpr std::size_t most_patterns = 32;

}  // namespace

void Windows::switch_to(Mode mode, const Tick& tick) {
  if (mode == Mode::counting) {
    pause_seconds_ = std::clamp(pause_growth * pause_seconds_, shortest_pause, longest_pause);
    // As long as the window, which has held whole steps.
    pattern_seconds_ = std::max(shortest_pattern, working_seconds_);
    if (known_patterns_.size() == most_patterns) known_patterns_.erase(known_patterns_.begin());
    if (pattern_.seconds > 0) known_patterns_.push_back(pattern_);
  }
  mode_ = mode;
  switched_at_ = tick.time;
  timed_before_ = tick.timed_seconds;
  calls_ = 0;
  working_seconds_ = 0;
  pattern_ = {};
}

bool Windows::has_timed_enough(const Tick& tick) const {
  const bool has_whole_steps = calls_ >= least_periods * static_cast<double>(tick.outlook.period);
  // The GPU's queue may be seconds deep.
  const bool has_run = std::min(working_seconds_, tick.timed_seconds - timed_before_) >= shortest_window;
  return (has_run && has_whole_steps) || working_seconds_ >= longest_window;
}

bool Windows::has_new_pattern() {
  if (pattern_.seconds < pattern_seconds_) return false;
  const Pattern now = std::exchange(pattern_, {});
  return now.calls > 0 && std::ranges::none_of(known_patterns_, [&](const Pattern& known) {
           const double ratio = (now.calls / now.seconds) / (known.calls / known.seconds);
           const double difference = now.busy_seconds / now.seconds - known.busy_seconds / known.seconds;
           return std::max(ratio, 1 / ratio) < least_change_of_rate && std::abs(difference) < least_change_of_busy;
         });
}

void Windows::advance(const Tick& tick) {
  if (!now_) last_call_ = tick.time;
  const double seconds = std::max(0.0, tick.time - std::exchange(now_, tick.time).value_or(tick.time));
  const double cost = mode_ == Mode::labelling ? seconds_to_label_a_call
                      : mode_ == Mode::timing  ? seconds_to_time_a_call
                                               : 0;
  budget_ = std::clamp(budget_ + budget_share * seconds - cost * tick.calls, -least_budget, largest_budget);
  if (!has_pauses_ && mode_ == Mode::timing) budget_ += cost * tick.calls;
  calls_ += tick.calls;
  if (tick.calls > 0) {
    working_seconds_ += std::min(tick.time - std::exchange(last_call_, tick.time), longest_tick);
  }
  pattern_ = {.seconds = pattern_.seconds + seconds,
              .calls = pattern_.calls + tick.calls,
              .busy_seconds = pattern_.busy_seconds + seconds * tick.busy.value_or(0)};

  all_calls_ += tick.calls;
  const bool slows_other_work = tick.is_pytorch && tick.time - last_call_ >= longest_labelling_without_calls;
  if (mode_ == Mode::labelling) {
    const bool is_done = tick.calls > 0 && !tick.outlook.lacks_labels && tick.time - switched_at_ >= shortest_labelling;
    if ((is_done && all_calls_ >= least_labelled_calls) || slows_other_work || budget_ <= 0)
      switch_to(Mode::timing, tick);
  } else if (tick.calls > 0 && tick.outlook.lacks_labels && budget_ >= least_budget) {
    switch_to(Mode::labelling, tick);
  } else if (mode_ == Mode::timing) {
    if (has_pauses_ && has_timed_enough(tick)) switch_to(Mode::counting, tick);
  } else if (tick.time - switched_at_ >= pause_seconds_) {
    switch_to(Mode::timing, tick);
  } else if (has_new_pattern() && budget_ >= least_budget) {
    // The pauses grow only by the windows that they end in.
    pause_seconds_ /= pause_growth;
    switch_to(Mode::timing, tick);
  }
}

}  // namespace gpufacts::profile
