#pragma once

#include <algorithm>

namespace gpufacts {

/// When to try again what has failed: soon, in case it was a flicker, and then ever more rarely. Times are in seconds.
class Backoff {
 public:
  static constexpr double first_wait = 0.125;
  /// Even the most expensive call, at 4 ms, then takes only a ten-thousandth of a core.
  static constexpr double longest_wait = 30;

  [[nodiscard]] bool is_due(double now) const { return now >= due_; }
  [[nodiscard]] double due() const { return due_; }

  /// After a failure.
  void postpone(double now) {
    due_ = now + wait_;
    wait_ = std::min(2 * wait_, longest_wait);
  }
  /// After a success, or when there is new hope.
  void reset() { *this = {}; }
  void note(bool has_worked, double now) { has_worked ? reset() : postpone(now); }

 private:
  double due_ = 0;
  double wait_ = first_wait;
};

}  // namespace gpufacts
