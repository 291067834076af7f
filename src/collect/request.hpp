#pragma once

#include "model/selection.hpp"

namespace gpufacts {

inline constexpr double default_timeout_seconds = 30;

inline double checked_timeout(double seconds) {
  if (seconds > 0 && seconds <= 86400) return seconds;
  throw Error(ErrorCode::bad_input, "the timeout must be above 0 and at most 86400 seconds");
}

/// What to read. Processes, pairs and other devices are read if any of their fields is wanted, and MIG instances if
/// `mig.profile` is.
struct Request {
  FieldSet fields;
  Selection selection{};
  double timeout_seconds = default_timeout_seconds;
  bool may_wake = true;
  /// Off inside a program that has not initialised CUDA itself.
  bool may_start_cuda = true;
  /// A shorter wait for each GPU, once the driver has started.
  std::optional<double> gpu_timeout_seconds{};

  [[nodiscard]] bool wants(Scope scope) const { return fields.overlaps(FieldSet::of(scope)); }
};

}  // namespace gpufacts
