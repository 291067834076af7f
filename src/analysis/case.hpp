#pragma once

#include "analysis/working_span.hpp"
#include "model/run.hpp"

namespace gpufacts {

/// All that the rules know of one GPU's work.
struct Case {
  const Run& run;
  const WorkingSpan& work;
  /// Null where none of its kernels was traced.
  const GpuProfile* traced = nullptr;

  [[nodiscard]] Framework framework() const { return run.profile ? run.profile->framework : Framework::unknown; }
  /// The command's processes during the working span.
  [[nodiscard]] HostStretch host() const { return run.host.between(work.span().start, work.span().end); }
  /// Whether larger batches would fit.
  [[nodiscard]] bool has_spare_memory() const;
  /// A sentence, with a space before it, that names the command which tells more. Empty if this is that command.
  [[nodiscard]] std::string pointer_to_profile(std::string_view what_it_tells) const;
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

/// Takes a share from 0 to 1.
inline std::string percent_text(double share) { return display(100 * share, Unit::percent); }
/// "train.py:21 `x, y = next(it)`"
std::string place_text(const Place& place);

using FindingRule = std::optional<Finding> (*)(const Case&);
std::vector<Finding> findings_by(std::initializer_list<FindingRule> rules, const Case& subject);

}  // namespace gpufacts
