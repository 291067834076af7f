#pragma once

#include <span>

#include "analysis/health/check.hpp"
#include "model/snapshot.hpp"
#include "model/xid.hpp"

// Rules are pure functions of the evidence. One that lacks a reading says skip, never pass.
namespace gpufacts::health {

struct Evidence {
  Snapshot snapshot;
  /// A second reading of what can flicker or grow. A file has none.
  std::optional<Snapshot> later{};
  double seconds_between = 0;
  Reading<std::vector<LoggedXid>> xids = Reason::not_in_file;
  std::optional<std::int64_t> expected_gpus{};
};

/// One GPU's share of the evidence.
struct Subject {
  const Gpu& gpu;
  const Gpu* later;
  const Evidence& evidence;

  /// How much a counter grew between the two readings.
  Reading<double> growth(GpuKey counter) const;
  /// The other readable GPUs of its model.
  [[nodiscard]] std::vector<const Gpu*> siblings() const;
};

struct HostRule {
  std::string_view id;
  Ruling (*judge)(const Evidence&);
};

struct GpuRule {
  std::string_view id;
  Ruling (*judge)(const Subject&);
};

std::span<const HostRule> host_rules();
std::span<const GpuRule> memory_rules();
std::span<const GpuRule> link_rules();
std::span<const GpuRule> operation_rules();

Ruling judge_xids_of_unlisted_gpus(const Evidence& evidence);
// Those that the load test applies again, to readings of its own.
Ruling judge_link_width(const Subject& subject);
Ruling judge_link_generation(const Subject& subject);
Ruling judge_replays(const Subject& subject);
Ruling judge_nvlink_errors(const Subject& subject);
Ruling judge_slowdown(const Subject& subject);

/// What the rules read without CUDA, and what they read twice.
FieldSet judged_fields();
inline constexpr FieldSet fields_read_twice{"clocks_event_reasons.active", "pcie.replays", "nvlink.errors"};

std::vector<Check> judge(const Evidence& evidence);
std::vector<Check> judge_gpu(const Gpu& gpu, const Evidence& evidence);

}  // namespace gpufacts::health
