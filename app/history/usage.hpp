#pragma once

#include "analysis/owners.hpp"
#include "history/moment.hpp"
#include "model/sums.hpp"

// Who used how much.
namespace gpufacts::history {

/// What usage can be summed by.
enum class UsageKey { user, job, pod, gpu };
inline constexpr std::array<std::string_view, 4> usage_key_names{"user", "job", "pod", "gpu"};

/// The keys of use that has no name.
inline constexpr std::string_view unknown_user = "(unknown)";
inline constexpr std::string_view no_group = "(none)";

/// Somebody on one GPU, or nobody.
struct Holder {
  std::int64_t gpu = 0;
  std::string uuid{};
  std::optional<Owner> owner{};

  /// Nothing for nobody.
  [[nodiscard]] std::optional<Value> key(UsageKey by) const;
  bool operator==(const Holder&) const = default;
};

/// Times count by the part of the GPU that was held.
struct Amounts {
  double gpu_seconds = 0;
  /// Its seconds are those in which it was known whether the holder worked.
  Integral idle{};
  Integral energy{};
  // In percent.
  Integral utilization{};
  Integral activity{};
  /// For each UsageKey: the most memory that all with the holder's key held on its GPU at once.
  std::array<std::optional<double>, usage_key_names.size()> peak_memory{};
  /// From the first second to the last.
  std::optional<Period> held{};

  void add(const Amounts& more);
};

using Usage = std::vector<std::pair<Holder, Amounts>>;
/// Each GPU's second, divided. A GPU of which it is not known whether anybody had it gives nothing.
Usage usage_in(const Moment& moment);

}  // namespace gpufacts::history
