#include "profile/windows.hpp"

namespace gpufacts::profile {
namespace {

// In seconds of work.
constexpr double shortest_window = 0.7;
/// A window that shows no step ends after this long, or once the work is old, after a share of its age.
constexpr double patience = 6;
constexpr double patience_share = 0.2;
constexpr double longest_window = 60;
/// The search for the step reads the whole window, so it is repeated only as the window grows by this factor.
constexpr double growth_between_attempts = 1.15;
/// A long silence of the tracer was not all work.
constexpr double longest_advance = 0.5;

/// The first pause is half as long as its window, or a second. Each later one is this many times longer.
constexpr double shortest_pause = 1;
constexpr double pause_growth = 3;
constexpr double longest_pause = 600;

}  // namespace

void Windows::add(const Launch& launch, bool is_optimizer) {
  if (pause_end_) return;
  finder_.add(launch, is_optimizer);
  if (!first_launch_) first_launch_ = launch.start;
}

void Windows::interrupt() {
  finder_.close(true);
  launches_before_ = 0;
}

void Windows::end_window() {
  const double seconds = std::max(std::exchange(working_seconds_, 0) / 2, shortest_pause);
  next_attempt_ = 0;
  launches_before_ = 0;
  if (!has_pauses_) return;
  pause_end_ = now_ + std::min(seconds * pause_factor_, longest_pause);
  pause_factor_ = std::min(pause_growth * pause_factor_, longest_pause);
}

void Windows::advance(double time, std::size_t most_launches) {
  const double seconds = std::clamp(time - now_, 0.0, longest_advance);
  now_ = std::max(now_, time);
  if (pause_end_ && now_ >= *pause_end_) pause_end_.reset();
  if (std::exchange(launches_before_, finder_.launch_count()) == finder_.launch_count()) return;
  working_seconds_ += seconds;

  const double limit = std::clamp(patience_share * (now_ - *first_launch_), patience, longest_window);
  if (working_seconds_ >= limit || finder_.launch_count() >= most_launches) {
    finder_.close(false);
    return end_window();
  }
  if (working_seconds_ < std::max(shortest_window, next_attempt_)) return;
  next_attempt_ = growth_between_attempts * working_seconds_;
  if (finder_.try_to_close()) end_window();
}

}  // namespace gpufacts::profile
