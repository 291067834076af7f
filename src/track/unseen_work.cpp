#include "track/unseen_work.hpp"

#include <algorithm>

namespace gpufacts::track {
namespace {

/// Enough for thousands of launches. A longer region has more likely waited for its kernels.
constexpr double longest_launch_seconds = 0.01;
/// How many times longer than all regions the GPU must be busy.
constexpr double least_excess = 4;
/// A reading of utilisation may tell of work that long ago.
constexpr double utilization_lag_seconds = 1;
/// A region that comes once or twice may just lie before other work.
constexpr int least_repeats = 3;
/// A program has phases, and an earlier one must not outweigh the present one.
constexpr double longest_interval_seconds = 10;
/// A program in another container is not listed, but its memory shows.
constexpr double most_stray_bytes = 256 * 1024 * 1024;

/// This process has a context, so a single one in the list is this one, whichever namespace its id is from.
bool is_alone_on(const Gpu& gpu) {
  if (!gpu.processes || gpu.processes->size() != 1) return false;
  const auto stray = combine(gpu.number("memory.used"), gpu.processes->front().number("used_memory"), std::minus());
  return stray && *stray <= most_stray_bytes;
}

}  // namespace

Missing UnseenWork::reason() {
  return {Reason::no_data,
          "the GPU was busy far longer than the regions, on no stream that the tracker knows; pass their stream to "
          "add_stream (0 if there is no other than the default one), or give the tracker a way to synchronize"};
}

void UnseenWork::Interval::advance(double time) {
  const double seconds = std::max(0.0, time - last_edge);
  last_edge += seconds;
  if (is_in_region) {
    region_seconds += seconds;
  } else {
    ++gaps;
    longest_gap = std::max(longest_gap, seconds);
  }
}

void UnseenWork::note_start(double time, bool sees_work) {
  if (sees_work || knows_all_streams_) return interval_.reset();
  if (!interval_) interval_ = Interval{.start = time};
  interval_->advance(time);
  interval_->is_in_region = true;
}

void UnseenWork::note_end(const EndedRegion& region, bool sees_work) {
  if (sees_work) interval_.reset();
  if (!interval_) return;
  // The time before an end lies in that region, also where an inner one has ended since it began.
  interval_->is_in_region = true;
  interval_->advance(region.end);
  interval_->is_in_region = false;
  Name& name = interval_->names[region.account];
  name.is_summed_up = false;
  name.launches += !region.has_slept && region.seconds() <= longest_launch_seconds ? 1 : -1;
}

void UnseenWork::note_added_stream(bool is_default) {
  knows_all_streams_ |= is_default;
  affected_.clear();
  interval_.reset();
}

std::vector<std::size_t> UnseenWork::judge(const Sample& sample) {
  const double previous = std::exchange(last_sample_, sample.clock);
  const Reading<double> percent = sample.gpu.number("utilization.gpu");
  if (!percent || sample.delay || !is_alone_on(sample.gpu)) interval_.reset();
  if (!interval_) return {};
  interval_->busy_seconds += *percent / 100 * std::max(0.0, sample.clock - std::max(previous, interval_->start));

  Interval now = *interval_;
  now.advance(sample.clock);
  const double excess = now.busy_seconds - least_excess * now.region_seconds;
  // One long gap is other work, such as an evaluation.
  const bool is_proved = excess > utilization_lag_seconds + now.longest_gap;
  const double age = sample.clock - now.start;
  const bool is_old = age > longest_interval_seconds;
  // At first the readings may not show the work yet.
  const bool may_be_excess = age < utilization_lag_seconds ? age > least_excess * now.region_seconds : excess > 0;
  interval_->is_doubtful = may_be_excess && !is_old;
  std::vector<std::size_t> found;
  for (const auto& [account, name] : now.names) {
    if (is_proved && name.launches >= least_repeats && affected_.insert(account).second) found.push_back(account);
  }
  if (is_old && now.gaps > least_repeats) interval_.reset();
  return found;
}

bool UnseenWork::may_affect(std::size_t account) const {
  if (!interval_ || !interval_->is_doubtful) return false;
  const auto found = interval_->names.find(account);
  return found != interval_->names.end() && found->second.launches > 0 && !found->second.is_summed_up;
}

void UnseenWork::stop_doubting(std::size_t account) {
  if (interval_ && interval_->names.contains(account)) interval_->names[account].is_summed_up = true;
}

}  // namespace gpufacts::track
