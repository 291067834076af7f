#include "track/ledger.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace gpufacts::track {
namespace {

constexpr std::size_t most_unread_of_a_name = 4096;
/// Where there are many names, they share this.
constexpr std::size_t most_unread_of_all = 262'144;
/// Well before a timeline thins out the points of that time.
constexpr double seconds_until_late = 15;

std::string too_many_names() {
  return formatted("a tracker keeps only its first {} region names; use one name for all steps", Ledger::most_names);
}

}  // namespace

void Ledger::Samples::settle(Regions& regions) const {
  regions.sums.settle(history(), energy_state, end());
  regions.unread.measure(history(), energy_state);
}

void Ledger::Regions::count_untimed(const Missing& why) {
  sums.count_untimed(why);
  unread.count_untimed();
}

void Ledger::withdraw_times(std::size_t account) {
  const auto found = accounts_.find(account);
  if (found == accounts_.end()) return;
  found->second.sums.count_all_as_untimed(UnseenWork::reason());
  found->second.unread.count_all_as_untimed();
}

std::size_t Ledger::account_of(std::string_view name) const {
  const auto found = account_of_name_.find(name);
  return found != account_of_name_.end() ? found->second : no_account;
}

std::size_t Ledger::find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  return account_of(name);
}

std::size_t Ledger::open(std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (const std::size_t known = account_of(name); known != no_account || is_full()) return known;
  accounts_.emplace(++last_account_, Regions{.name = std::string(name)});
  return account_of_name_.emplace(name, last_account_).first->second;
}

void Ledger::forget(std::string_view name) {
  const std::lock_guard lock(mutex_);
  unseen_.forget(account_of(name));
  accounts_.erase(account_of(name));
  account_of_name_.erase(std::string(name));
}

void Ledger::note_region(EndedRegion region, const std::optional<UnseenWork::Sight>& sight) {
  const std::lock_guard lock(mutex_);
  if (!sight) return unseen_.start_afresh();
  // Its name may have been reset since, and its work still explains the readings.
  if (!accounts_.contains(region.account)) region.account = no_account;
  if (unseen_.note_region(region, *sight)) withdraw_times(region.account);
}

void Ledger::expect_region(const EndedRegion& region) {
  const std::lock_guard lock(mutex_);
  if (accounts_.contains(region.account)) unseen_.expect_region(region);
}

void Ledger::note_that_no_work_is_unseen() {
  const std::lock_guard lock(mutex_);
  unseen_.start_afresh();
}

std::optional<double> Ledger::unseen_work_shown_by(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  return unseen_.shown_by(account_of(name));
}

void Ledger::sum_up(std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (unseen_.sum_up(account_of(name))) withdraw_times(account_of(name));
}

void Ledger::record(const EndedRegion& region) {
  const std::lock_guard lock(mutex_);
  const auto found = accounts_.find(region.account);
  if (found == accounts_.end()) return;
  Regions& regions = found->second;
  if (region.may_hide_work && unseen_.affects(region.account)) return regions.count_untimed(UnseenWork::reason());
  const double new_seconds = regions.sums.add(region);
  regions.unread.add(region, new_seconds, regions.sums.streak(),
                     std::min(most_unread_of_a_name, most_unread_of_all / accounts_.size()));
  if (for_late_regions_) for_late_regions_->settle(regions);
  if (!region.has_failed) profiler_.tell(regions.name, region);
}

void Ledger::count_untimed(std::size_t account, const Missing& why) {
  const std::lock_guard lock(mutex_);
  const auto found = accounts_.find(account);
  if (found != accounts_.end()) found->second.count_untimed(why);
}

void Ledger::expect_late_regions(std::optional<double> busy_since) {
  const std::lock_guard lock(mutex_);
  late_since_ = busy_since ? steady_seconds() : never;
  if (busy_since) unseen_.note_busy_stream(*busy_since, late_since_);
  for_late_regions_.reset();
}

void Ledger::settle(const Sample& sample, const History& history) {
  const std::lock_guard lock(mutex_);
  newest_.energy.copy_from(history.energy);
  newest_.throttling.copy_from(history.throttling);
  newest_.energy_state = sample.energy;
  if (sample.energy.trouble && sample.energy.trouble->reason != Reason::not_read) gaps_.energy = *sample.energy.trouble;
  if (sample.delay) gaps_ = {.energy = *sample.delay, .throttling = *sample.delay};
  if (const auto& reasons = sample.gpu["clocks_event_reasons.active"]; !reasons) gaps_.throttling = reasons.missing();
  for (const std::size_t account : unseen_.judge(sample)) withdraw_times(account);
  for (auto& [account, regions] : accounts_) newest_.settle(regions);
  if (!for_late_regions_ && newest_.end() > late_since_ + seconds_until_late) for_late_regions_ = newest_;
}

std::optional<double> Ledger::waiting_until(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = accounts_.find(account_of(name));
  return found != accounts_.end() ? found->second.sums.waiting_until() : std::nullopt;
}

Integral Ledger::energy_until(double time) const {
  const std::lock_guard lock(mutex_);
  return newest_.energy.between(-never, time);
}

Summary Ledger::summary(std::string_view name, const Peaks& peaks, const Missing& why_waiting) const {
  std::unique_lock lock(mutex_);
  const auto found = accounts_.find(account_of(name));
  if (found == accounts_.end()) {
    return is_full() ? empty_summary({Reason::no_data, too_many_names()}) : Account().summary(peaks, {});
  }
  Account sums = found->second.sums;
  const std::uint64_t dropped = found->second.unread.dropped();
  const Gaps gaps = sums.waiting_until() ? Gaps{.energy = why_waiting, .throttling = why_waiting} : gaps_;
  sums.settle(newest_.history(), newest_.energy_state, never);
  // A peak may have to be asked of the driver.
  lock.unlock();
  Summary summary = sums.summary(peaks, gaps);
  summary.dropped = dropped;
  return summary;
}

std::vector<Measurement> Ledger::take(std::string_view name, const KnownPeaks& peaks) {
  const std::lock_guard lock(mutex_);
  const auto found = accounts_.find(account_of(name));
  if (found == accounts_.end() && is_full()) throw Error(ErrorCode::bad_input, too_many_names());
  if (found == accounts_.end() || unseen_.may_affect(found->first)) return {};
  UnreadRegions& unread = found->second.unread;
  unread.measure(newest_.history(), newest_.energy_state);
  std::vector<Measurement> measurements;
  for (; unread.next() != nullptr; unread.remove_next()) {
    const EndedRegion& region = unread.next()->region;
    const bool has_mfu = region.work.flops > 0 && !region.has_failed;
    const std::optional<Reading<Peak>> peak = has_mfu ? peaks(region.work.precision) : Reading<Peak>();
    if (!peak) break;
    measurements.push_back(measurement_of(*unread.next(), *peak, gaps_));
  }
  return measurements;
}

}  // namespace gpufacts::track
