#pragma once

#include "model/phase.hpp"

namespace gpufacts {

enum class FindingId : std::uint8_t {
  crashed,
  hung,
  waiting,
  slow_rank,
  memory_full,
  memory_growth,
  slowed_down,
  data_loading,
  checkpointing,
  compiling,
  sync_bound,
  launch_bound,
  allocator,
  gil_bound,
  debug_mode,
  idle_gaps,
  pcie_bound,
  communication,
  tensor_unused,
  slow_matmul,
  unfused,
  layout,
  recomputation,
  slow_operator,
  slow_kernel,
  few_sms,
  memory_bound,
  throttled,
  other_process,
  straggler,
  tensor_bound,
  low_tensor_use,
  padding,
  slow_start,
  unused,
  cannot_tell,
};
std::string_view id_of(FindingId id);
std::optional<FindingId> finding_named(std::string_view name);

/// One answer to "why is it slow?".
struct Finding {
  /// Findings are sorted by this, and then by their savings.
  enum class Kind : std::uint8_t {
    crash,
    failure,     ///< It ended the command, or soon will.
    standstill,  ///< The job waits, and it is no hang or cannot be told from here.
    cause,       ///< It costs time, and something can be done.
    verdict,     ///< What the GPU's work is like, once no cause is left.
    remark,
  };

  FindingId id;
  Kind kind = Kind::cause;
  /// The share of the working time that the fix should save, from 0 to 1. Every cause but `unused` has one.
  std::optional<double> saving{};
  /// The share of the time that it speaks of in which its readings were measured.
  double coverage = 1;
  /// "Save about 25 ms a step (23%) at train.py:19 `loss.item()`." Only a cause has one.
  std::string headline{};
  std::string evidence{};
  std::string advice{};
  /// A command to run next, which must reach the user in one piece.
  std::vector<std::string> command{};
  Place place{};
  std::vector<std::string> kernels{};
  /// When it happened. Empty for all through the working span.
  std::vector<TimeSpan> times{};

  // Whom it is about.
  std::optional<std::int64_t> gpu{};
  std::string host{};
  std::optional<std::int64_t> pid{};
  std::optional<std::int64_t> rank{};
};

/// The most pressing first.
void sort_findings(std::vector<Finding>& findings);

}  // namespace gpufacts
