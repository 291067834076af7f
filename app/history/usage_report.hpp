#pragma once

#include <set>

#include "history/usage.hpp"

// Usage, summed over one machine or many.
namespace gpufacts::history {

struct UsageRow {
  /// Nothing for nobody.
  std::optional<Value> key;
  Amounts amounts{};
  /// The memory for this row's kind of key.
  std::optional<double> peak_bytes{};
  std::set<std::string> users{};
  /// With the indices of the GPUs that it had on each.
  std::map<std::string, std::set<std::int64_t>> hosts{};

  // Each gives a reason where too little of the time was measured.
  [[nodiscard]] Reading<double> idle_seconds() const;
  [[nodiscard]] Reading<double> energy() const;
  [[nodiscard]] Reading<double> utilization() const;
  [[nodiscard]] Reading<double> activity() const;
  [[nodiscard]] Reading<double> peak_memory() const;
  /// The GPU-seconds that its SMs did not work: by their activity, or else by utilisation, or else its idle time.
  [[nodiscard]] Reading<double> unused_seconds() const;
  /// The share of its time that one of its sums covers.
  [[nodiscard]] double coverage_of(const Integral& sum) const;
  [[nodiscard]] std::int64_t gpu_count() const;
  /// False for nobody, and for the use outside any job or pod.
  [[nodiscard]] bool is_named() const { return key && key != Value(std::string(no_group)); }
};

struct UsageReport {
  UsageKey by;
  Period period;
  /// How many GPUs each has.
  std::map<std::string, std::int64_t> hosts;
  /// The largest first, or of jobs the most wasteful, and nobody's last.
  std::vector<UsageRow> rows{};
  /// The part of the period that a wrong clock jumped over, and that never passed.
  double skipped_seconds = 0;
  /// The recorder could not read which GPUs Slurm had given to jobs.
  bool lacks_allocations = false;

  [[nodiscard]] std::int64_t gpu_count() const;
  [[nodiscard]] double gpu_seconds() const {
    return static_cast<double>(gpu_count()) * (static_cast<double>(period.seconds()) - skipped_seconds);
  }
  /// What the rows leave of the whole.
  [[nodiscard]] double not_recorded_seconds() const;
};

std::vector<UsageRow> summed_by(UsageKey by, const Usage& usage, const std::string& host);
/// Of one or more, by the same key. Parts of one host must be of different times.
UsageReport merged(const std::vector<UsageReport>& parts);

}  // namespace gpufacts::history
