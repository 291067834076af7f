#pragma once

#include "model/selection.hpp"

namespace gpufacts {

/// How long the first rates are measured for: long enough for GPM, and short enough for a command line.
inline constexpr double first_rate_seconds = 0.2;

inline constexpr double default_timeout_seconds = 30;

/// Throws on one that is not above 0 and at most a day.
double checked_timeout(double seconds);

/// What to read. Each list, such as the processes or the MIG instances, is read if any of its fields is wanted.
struct Request {
  FieldSet fields{};
  /// Where a GPU is read again and again, these are read only every ten seconds.
  FieldSet slow_fields{};
  /// Read the instances even if none of their own fields is wanted.
  bool instances = false;
  Selection selection{};
  double timeout_seconds = default_timeout_seconds;
  bool may_wake = true;
  /// Off inside a program that has not initialised CUDA itself.
  bool may_start_cuda = true;
  /// A shorter wait for each GPU, once the driver has started and the chosen GPUs are found.
  std::optional<double> gpu_timeout_seconds{};
  /// What to call the machine, in place of the kernel's name for it.
  std::optional<std::string> host_name{};

  [[nodiscard]] bool wants_processes() const { return fields.overlaps(FieldSet::of(Scope::process)); }
  [[nodiscard]] bool wants_availability() const { return fields.overlaps({"availability", "availability.reason"}); }
  [[nodiscard]] bool wants_pairs() const { return fields.overlaps(FieldSet::of(Scope::pair)); }
  [[nodiscard]] bool wants_other_devices() const { return fields.overlaps(FieldSet::of(Scope::other_device)); }
  [[nodiscard]] bool wants_node() const {
    return fields.overlaps(FieldSet::of(Scope::rdma_port)) || fields.overlaps(FieldSet::of(Scope::pci_device));
  }
  [[nodiscard]] FieldSet all_fields() const { return FieldSet(fields).add(slow_fields); }
};

/// With all that selecting, joining and deriving take.
Request widened(Request request);

}  // namespace gpufacts
