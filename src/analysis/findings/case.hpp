#pragma once

#include "analysis/working_span.hpp"
#include "model/run.hpp"

namespace gpufacts {

/// All that the rules know of one GPU's work.
struct Case {
  const Run& run;
  const WorkingSpan& work;
  /// Of all GPUs that count, with this one.
  const std::vector<WorkingSpan>& all_work;
  /// Both are null where none of its kernels was traced.
  const TracedProcess* process = nullptr;
  const Phase* phase = nullptr;

  [[nodiscard]] const Gpu& gpu() const { return work.recording().gpu; }
  [[nodiscard]] Framework framework() const { return process != nullptr ? process->framework : Framework::unknown; }
  /// The command's processes during the working span.
  [[nodiscard]] HostInterval host() const;
  /// Whether larger batches would fit.
  [[nodiscard]] bool has_spare_memory() const;
  /// A sentence, with a space before it, that names the command which tells more. Empty if this is that command.
  [[nodiscard]] std::string pointer_to_profile(std::string_view what_it_tells) const;

  // Only with a trace.
  /// Of the whole time, for some seconds of kernels.
  [[nodiscard]] double share_of(double kernel_seconds) const;
  /// What the program gains if its kernels take this much less. Where the host sets the pace, that is little.
  [[nodiscard]] double saving_of(double kernel_seconds) const;
  /// "24 times a step", or a second where there is no step.
  [[nodiscard]] std::string how_often(double count) const;
  /// Nothing where there is no step.
  [[nodiscard]] std::optional<double> in_a_step(double count) const;
};

/// One sentence for each framework.
struct ByFramework {
  std::string_view pytorch{};
  std::string_view jax{};
  std::string_view cupy{};
  std::string_view otherwise{};

  /// A framework that has none gets the last.
  [[nodiscard]] std::string of(const Case& subject) const;
};

inline constexpr std::string_view advice_for_the_gil =
    "Move that thread's work to another process, or have it wait without running Python.";

/// Takes a share from 0 to 1.
inline std::string percent_text(double share) { return display(100 * share, Unit::percent); }
/// "train.py:21 `x, y = next(it)`"
std::string line_text(const SourceLine& line);
/// With the line that called it, or the one beneath it.
std::string place_text(const Place& place);
/// "Save about 25 ms a step (23%) at train.py:19 `loss.item()`."
std::string headline_of(double saving, const Reading<Step>& step, const Place& place);

}  // namespace gpufacts
