#include "history/usage_report.hpp"

namespace gpufacts::history {
namespace {

/// A smaller share of the whole is an error of rounding.
constexpr double least_share = 1e-9;

Reading<double> if_it_covers_enough(const UsageRow& row, const Integral& sum, const char* why_not) {
  if (row.coverage_of(sum) >= least_coverage) return sum.value;
  return Missing{Reason::no_data, why_not};
}

Reading<double> mean_of(const UsageRow& row, const Integral& sum) {
  if (sum.seconds <= 0 || row.coverage_of(sum) < least_coverage)
    return Missing{Reason::no_data, "the driver reported it for under half of the time"};
  return sum.value / sum.seconds;
}

void sort(std::vector<UsageRow>& rows, UsageKey by) {
  std::ranges::stable_sort(rows, {}, [&](const UsageRow& row) {
    const double size = by == UsageKey::job   ? row.unused_seconds().value_or(0)
                        : by == UsageKey::gpu ? 0
                                              : row.amounts.gpu_seconds;
    return std::tuple(!row.key, by == UsageKey::job && !row.is_named(), -size);
  });
}

}  // namespace

double UsageRow::coverage_of(const Integral& sum) const {
  return amounts.gpu_seconds > 0 ? std::min(sum.seconds / amounts.gpu_seconds, 1.0) : 1;
}

Reading<double> UsageRow::idle_seconds() const {
  return if_it_covers_enough(*this, amounts.idle, "the driver did not report which processes worked");
}

Reading<double> UsageRow::energy() const {
  return if_it_covers_enough(*this, amounts.energy, "under half of the time was measured");
}

Reading<double> UsageRow::utilization() const { return mean_of(*this, amounts.utilization); }
Reading<double> UsageRow::activity() const { return mean_of(*this, amounts.activity); }

Reading<double> UsageRow::peak_memory() const {
  if (peak_bytes) return *peak_bytes;
  return Missing{Reason::no_data, key && amounts.gpu_seconds > 0 ? "the driver did not report it" : "nobody held any"};
}

Reading<double> UsageRow::unused_seconds() const {
  const auto rest = [&](double percent) { return amounts.gpu_seconds * std::max(1 - percent / 100, 0.0); };
  return either(either(activity(), utilization()).map(rest), idle_seconds());
}

std::int64_t UsageRow::gpu_count() const {
  std::int64_t total = 0;
  for (const auto& [host, gpus] : hosts) total += std::ssize(gpus);
  return total;
}

std::int64_t UsageReport::gpu_count() const {
  std::int64_t total = 0;
  for (const auto& [host, count] : hosts) total += count;
  return total;
}

double UsageReport::not_recorded_seconds() const {
  double left = gpu_seconds();
  for (const UsageRow& row : rows) left -= row.amounts.gpu_seconds;
  return left > least_share * gpu_seconds() ? left : 0;
}

std::vector<UsageRow> summed_by(UsageKey by, const Usage& usage, const std::string& host) {
  std::map<std::optional<Value>, UsageRow> sums;
  for (const auto& [holder, amounts] : usage) {
    UsageRow& row = sums[holder.key(by)];
    row.amounts.add(amounts);
    row.hosts[host].insert(holder.gpu);
    if (holder.owner && !holder.owner->user.empty()) row.users.insert(holder.owner->user);
  }
  std::vector<UsageRow> rows;
  for (auto& [key, row] : sums) {
    row.key = key;
    row.peak_bytes = row.amounts.peak_memory.at(static_cast<std::size_t>(by));
    rows.push_back(std::move(row));
  }
  sort(rows, by);
  return rows;
}

UsageReport merged(const std::vector<UsageReport>& parts) {
  UsageReport all{.by = parts.front().by, .period = parts.front().period, .hosts = {}};
  std::map<std::pair<std::string, std::optional<Value>>, UsageRow> rows;
  double skipped_gpu_seconds = 0;
  for (const UsageReport& part : parts) {
    all.period = all.period.joined_with(part.period);
    // Several files of one host have the same GPUs.
    for (const auto& [host, count] : part.hosts) all.hosts[host] = std::max(all.hosts[host], count);
    skipped_gpu_seconds += part.skipped_seconds * static_cast<double>(part.gpu_count());
    all.lacks_allocations |= part.lacks_allocations;
    for (const UsageRow& more : part.rows) {
      const bool is_of_one_host = all.by == UsageKey::gpu && more.key;
      UsageRow& row = rows[{is_of_one_host ? more.hosts.begin()->first : "", more.key}];
      row.key = more.key;
      row.amounts.add(more.amounts);
      row.peak_bytes = std::max(row.peak_bytes, more.peak_bytes);
      row.users.insert(more.users.begin(), more.users.end());
      for (const auto& [host, gpus] : more.hosts) row.hosts[host].insert(gpus.begin(), gpus.end());
    }
  }
  if (all.gpu_count() > 0) all.skipped_seconds = skipped_gpu_seconds / static_cast<double>(all.gpu_count());
  for (auto& [key, row] : rows) all.rows.push_back(std::move(row));
  sort(all.rows, all.by);
  return all;
}

}  // namespace gpufacts::history
