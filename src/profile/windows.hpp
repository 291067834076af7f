#pragma once

#include "profile/step_finder.hpp"

namespace gpufacts::profile {

/// Decides when one process is traced. A window lasts until it shows the step, and each pause is longer than the last.
class Windows {
 public:
  /// Without pauses, windows only divide the search for the step.
  explicit Windows(bool has_pauses) : has_pauses_(has_pauses) {}

  void add(const Launch& launch, bool is_optimizer);
  /// Takes the time up to which all launches were added, and how many of them it may hold.
  void advance(double time, std::size_t most_launches);
  /// For the end of the process, and for a hole in its trace.
  void interrupt();

  [[nodiscard]] bool wants_tracing() const { return !pause_end_; }
  [[nodiscard]] std::optional<CountedSteps> steps() const { return finder_.steps(); }

 private:
  void end_window();

  bool has_pauses_;
  StepFinder finder_;
  double now_ = 0;
  std::size_t launches_before_ = 0;
  /// Only the time in which kernels came, so that start-up and stalls use up no window.
  double working_seconds_ = 0;
  double next_attempt_ = 0;  // in working seconds
  std::optional<double> first_launch_;
  std::optional<double> pause_end_;
  double pause_factor_ = 1;
};

}  // namespace gpufacts::profile
