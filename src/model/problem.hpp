#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/record.hpp"

namespace gpufacts {

enum class ProblemKind {
  nvml_missing,
  nvml_stub,
  driver_not_loaded,
  driver_mismatch,
  devices_unreachable,
  nvml_failed,
  driver_hung,
  cuda_missing,
  cuda_stub,
  cuda_failed,
  cuda_hides_all,
  outage,
  not_traced,
};

/// Something wrong with the driver as a whole: what happened, and what to do next.
struct Problem {
  std::string id;  ///< Text, since a later release's file may hold kinds that this one lacks.
  std::string message;
  std::string advice;
  std::vector<UnknownKey> unknown_keys{};

  static Problem of(ProblemKind kind, std::string_view message, std::string_view advice);
  [[nodiscard]] bool is(ProblemKind kind) const;
  /// Nothing, for a problem that leaves the answer usable.
  [[nodiscard]] std::optional<ErrorCode> error_code(bool gpus_found) const;
  bool operator==(const Problem&) const = default;
};

}  // namespace gpufacts
