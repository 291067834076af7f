#include "model/finding.hpp"

namespace gpufacts {
namespace {

/// In the order of FindingId.
constexpr auto finding_names = std::to_array<std::string_view>(
    {"crashed",       "hung",           "waiting",       "slow_rank",  "memory_full",   "memory_growth",
     "slowed_down",   "data_loading",   "checkpointing", "compiling",  "sync_bound",    "launch_bound",
     "allocator",     "gil_bound",      "debug_mode",    "idle_gaps",  "pcie_bound",    "communication",
     "tensor_unused", "slow_matmul",    "unfused",       "layout",     "recomputation", "slow_operator",
     "slow_kernel",   "few_sms",        "memory_bound",  "throttled",  "other_process", "straggler",
     "tensor_bound",  "low_tensor_use", "padding",       "slow_start", "unused",        "cannot_tell"});
static_assert(finding_names.size() == static_cast<std::size_t>(FindingId::cannot_tell) + 1);

}  // namespace

std::string_view id_of(FindingId id) { return finding_names.at(static_cast<std::size_t>(id)); }

std::optional<FindingId> finding_named(std::string_view name) {
  const auto* found = std::ranges::find(finding_names, name);
  if (found == finding_names.end()) return std::nullopt;
  return static_cast<FindingId>(found - finding_names.begin());
}

// A cause whose saving is unknown may account for anything.
void sort_findings(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    // The idle time of the other GPUs is a straggler's doing.
    const double saving = finding.id == FindingId::straggler ? 1 : finding.saving.value_or(1);
    return std::pair(finding.kind, finding.kind == Finding::Kind::cause ? -saving : 0);
  });
}

}  // namespace gpufacts
