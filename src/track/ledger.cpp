#include "track/ledger.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"

namespace gpufacts::track {
namespace {

constexpr double batch_seconds = 1e-3;
constexpr std::size_t most_batches = 2048;

// A batch's regions take their share of what accrued over the batch.
Integral share_of(const Timeline& timeline, double start, double end, double seconds) {
  const Integral whole = timeline.between(start, end);
  return {whole.value * seconds / (end - start), whole.seconds * seconds / (end - start)};
}

}  // namespace

void Ledger::Batch::absorb(const Batch& other) {
  *this = {std::min(start, other.start), std::max(end, other.end), count + other.count, seconds + other.seconds,
           squared_seconds + other.squared_seconds};
}

std::size_t Ledger::open(std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (const auto found = account_of_name_.find(name); found != account_of_name_.end()) return found->second;
  if (accounts_.size() == most_names) return no_account;
  accounts_.emplace_back();
  return account_of_name_.emplace(name, accounts_.size() - 1).first->second;
}

void Ledger::record(std::size_t account_number, double start, double end, Work work) {
  if (account_number == no_account) return;
  const double seconds = end - start;
  const Batch region{start, end, 1, seconds, seconds * seconds};
  const std::lock_guard lock(mutex_);
  Account& account = accounts_[account_number];
  ++account.count;
  account.seconds += seconds;
  if (work.flops > 0) {
    account.flops.at(static_cast<std::size_t>(work.precision)) += work.flops;
    account.working_seconds += seconds;
  }

  std::vector<Batch>& waiting = account.waiting;
  if (!waiting.empty() && std::max(end, waiting.back().end) - std::min(start, waiting.back().start) <= batch_seconds) {
    return waiting.back().absorb(region);
  }
  if (waiting.size() == most_batches) {
    for (std::size_t i = 0; i < most_batches / 2; ++i) {
      waiting[i] = waiting[2 * i];
      waiting[i].absorb(waiting[2 * i + 1]);
    }
    waiting.resize(most_batches / 2);
  }
  waiting.push_back(region);
}

void Ledger::Account::settle(const Batch& batch, const History& history, const Energy& quality_now) {
  // A region shorter than the clock's tick still has a power.
  const double start = std::min(batch.start, batch.end - 1e-6);
  const Integral span = history.energy.between(start, batch.end);
  energy += share_of(history.energy, start, batch.end, batch.seconds);
  throttling += share_of(history.throttling, start, batch.end, batch.seconds);
  if (span.seconds > 0) {
    quality.method = std::max(quality.method, quality_now.method);
    quality.resolution = std::max(quality.resolution, quality_now.resolution);
    quality.includes_cpu |= quality_now.includes_cpu;
  }
  constexpr double nearly_all = 0.99;
  if (span.coverage_of(batch.end - start) < nearly_all) return;

  // Merges the batch's mean and deviations into the account's, in a form that does not cancel.
  const double watts = span.value / span.seconds;
  const double batch_mean = watts * batch.seconds / batch.count;
  const double within =
      watts * watts * std::max(0.0, batch.squared_seconds - batch.seconds * batch.seconds / batch.count);
  const double shift = batch_mean - mean_joules;
  squared_deviations += within + shift * shift * whole_count * batch.count / (whole_count + batch.count);
  whole_count += batch.count;
  mean_joules += shift * batch.count / whole_count;
}

void Ledger::settle(const Sample& sample, const History& history) {
  const double covered = std::min(history.energy.end(), history.throttling.end());
  const std::lock_guard lock(mutex_);
  energy_.copy_from(history.energy);
  throttling_.copy_from(history.throttling);
  energy_state_ = sample.energy;
  if (sample.energy.trouble && sample.energy.trouble->reason != Reason::not_read) no_energy_ = *sample.energy.trouble;
  if (sample.delay) no_energy_ = no_throttling_ = *sample.delay;
  if (const auto& reasons = sample.gpu["clocks_event_reasons.active"]; !reasons) no_throttling_ = reasons.missing();
  for (Account& account : accounts_) {
    std::erase_if(account.waiting, [&](const Batch& batch) {
      if (batch.end <= covered) account.settle(batch, history, sample.energy.quality_since(batch.start));
      return batch.end <= covered;
    });
    if (account.waiting.empty()) account.waiting.shrink_to_fit();
  }
}

std::optional<double> Ledger::waiting_until(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = account_of_name_.find(name);
  if (found == account_of_name_.end()) return std::nullopt;
  std::optional<double> last;
  for (const Batch& batch : accounts_[found->second].waiting) last = std::max(last.value_or(batch.end), batch.end);
  return last;
}

Integral Ledger::energy_until(double time) const {
  const std::lock_guard lock(mutex_);
  return energy_.between(-never, time);
}

void Ledger::add_work(Summary& summary, const Account& account, const Peaks& peaks) {
  if (account.working_seconds <= 0) {
    summary.flops_per_second = summary.mfu = Missing{Reason::no_data, "the region was given no FLOPs"};
    return;
  }
  double flops = 0;
  Reading<double> seconds_at_peak = 0.0;
  for (std::size_t precision = 0; precision < precision_count; ++precision) {
    const double done = account.flops.at(precision);
    if (done == 0) continue;
    flops += done;
    seconds_at_peak = combine(seconds_at_peak, peaks(static_cast<Precision>(precision)),
                              [&](double sum, double peak) { return sum + done / peak; });
  }
  summary.flops_per_second = flops / account.working_seconds;
  summary.mfu = seconds_at_peak.map([&](double seconds) { return 100 * seconds / account.working_seconds; });
}

Summary Ledger::summary(std::string_view name, const Peaks& peaks, const Missing& why_waiting) const {
  std::unique_lock lock(mutex_);
  const auto found = account_of_name_.find(name);
  if (found == account_of_name_.end() || accounts_[found->second].count == 0) {
    const bool is_full = found == account_of_name_.end() && accounts_.size() == most_names;
    const Missing why{Reason::no_data, is_full ? formatted("a tracker keeps only its first {} region names", most_names)
                                               : "no region of that name has ended"};
    return {.energy = why,
            .energy_mean = why,
            .energy_spread = why,
            .power_mean = why,
            .throttled_seconds = why,
            .flops_per_second = why,
            .mfu = why};
  }
  Account account = accounts_[found->second];
  for (const Batch& batch : account.waiting) {
    account.settle(batch, {.energy = energy_, .throttling = throttling_}, energy_state_.quality_since(batch.start));
  }
  const Missing no_energy = account.waiting.empty() ? no_energy_ : why_waiting;
  const Missing no_throttling = account.waiting.empty() ? no_throttling_ : why_waiting;
  lock.unlock();

  // Sums of many regions carry some rounding.
  const auto unmeasured = [&](const Integral& sum) {
    constexpr double rounding_share = 1e-3;
    return account.seconds - sum.seconds > rounding_share * account.seconds ? account.seconds - sum.seconds : 0;
  };
  Summary summary{.count = account.count,
                  .seconds = account.seconds,
                  .energy = no_energy,
                  .energy_mean = no_energy,
                  .energy_spread = no_energy,
                  .power_mean = no_energy,
                  .throttled_seconds = no_throttling,
                  .flops_per_second = {},
                  .mfu = {},
                  .throttled_unmeasured_seconds = unmeasured(account.throttling)};
  if (account.energy.seconds > 0) {
    Energy energy = account.quality;
    energy.joules = account.energy.value;
    energy.unmeasured_seconds = unmeasured(account.energy);
    summary.energy = energy;
    summary.power_mean = account.energy.value / account.energy.seconds;
  }
  if (account.whole_count > 0) {
    summary.energy_mean = account.mean_joules;
    summary.energy_spread = Missing{Reason::no_data, "it takes two regions that used energy"};
  }
  if (account.whole_count > 1 && account.mean_joules > 0) {
    summary.energy_spread =
        100 * std::sqrt(account.squared_deviations / (account.whole_count - 1)) / account.mean_joules;
  }
  if (account.throttling.seconds > 0) summary.throttled_seconds = account.throttling.value;
  add_work(summary, account, peaks);
  return summary;
}

}  // namespace gpufacts::track
