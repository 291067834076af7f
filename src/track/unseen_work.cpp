#include "track/unseen_work.hpp"

#include <algorithm>

namespace gpufacts::track {
namespace {

/// Enough for thousands of launches. A longer region has more likely waited for its kernels.
constexpr double longest_launch_seconds = 0.01;
/// How many times longer than a name's regions the GPU must be busy beyond what is explained.
constexpr double least_excess = 3;
/// Utilisation is sampled, so it may be this many times the time that a stream was busy.
constexpr double most_overstatement = 1.25;
/// A region that comes once or twice may just lie before other work, so it tells nothing of its name's later ones.
constexpr int least_repeats = 3;
/// A program has phases, and an earlier one must not outweigh the present one.
constexpr double longest_judged_seconds = 10;
/// A shorter gap is nothing beside the lag of the readings.
constexpr double shortest_noted_gap = 0.01;
/// Utilisation comes in whole percent.
constexpr double least_excess_of_a_short_run = 0.02;
/// A warm-up within the same reading can pass for that much. A region that waited, or whose work a known stream
/// shows, likely has its right time.
constexpr double least_excess_beside_a_warm_up = 0.15;
/// The stream that a name lacked shows at least that many times the work. One that each step makes anew does not.
constexpr double least_gain_of_a_stream = 2;

bool is_like_launches(const EndedRegion& region) {
  return !region.has_slept && region.seconds() <= longest_launch_seconds;
}

double least_suspect_excess_of(const EndedRegion& region, const UnseenWork::Sight& sight) {
  const bool shows_work = region.work.flops > 0 && sight.queued_seconds >= UnseenWork::longest_bare_launch_seconds;
  return is_like_launches(region) && !shows_work ? least_excess_of_a_short_run : least_excess_beside_a_warm_up;
}

}  // namespace

Missing UnseenWork::reason(std::string_view cause) {
  return {Reason::no_data, std::string(cause) +
                               "; pass the region's stream to add_stream (0 if it uses no other than the default "
                               "one), or give the tracker a way to synchronize"};
}

void UnseenWork::Interval::explain(double from, double to) {
  explained_seconds += std::max(0.0, to - std::max(from, explained_until));
  explained_until = std::max(explained_until, to);
}

void UnseenWork::follow_added_streams(const EndedRegion& region, const Sight& sight) {
  KnownWork known = known_work_[region.account];
  const bool shows_the_rest =
      sight.newest_side_stream > known.stream && sight.queued_seconds > least_gain_of_a_stream * known.last_seconds;
  if (shows_the_rest || (sight.newest_side_stream > 0 && !region.may_hide_work)) {
    forget(region.account);
    known.stream = std::max(known.stream, sight.newest_side_stream);
  }
  known_work_[region.account] = {.stream = known.stream, .last_seconds = sight.queued_seconds};
}

void UnseenWork::note_region(const EndedRegion& region, const Sight& sight) {
  follow_added_streams(region, sight);
  if (!interval_) interval_ = Interval{.start = region.start};
  Interval& interval = *interval_;
  if (const double gap = region.start - interval.last_end; gap >= shortest_noted_gap) {
    for (auto& [account, name] : interval.names) name.longest_gap = std::max(name.longest_gap, gap);
  }
  const Name first{.first_start = region.start,
                   .busy_before = interval.busy_seconds,
                   .explained_before = interval.explained_seconds,
                   .explained_until = std::min(interval.explained_until, region.start)};
  Name& name = interval.names.try_emplace(region.account, first).first->second;
  // A region with FLOPs has launched something. Any other that is longer than launches may be loading data.
  const bool has_flops = region.work.flops > 0;
  name.launches += region.may_hide_work && (has_flops || is_like_launches(region)) ? 1 : -1;
  name.least_suspect_excess = std::max(name.least_suspect_excess, least_suspect_excess_of(region, sight));
  ++name.regions;
  name.spare_seconds += least_excess * (has_flops ? sight.queued_seconds : region.seconds());
  name.is_summed_up = false;

  if (sight.was_busy_at_start) interval.explain(interval.last_end, region.start);
  // CUDA spins while it waits, so a region that slept has waited for something else, or for its threads' FLOPs.
  if (!region.has_slept || has_flops) interval.explain(region.start, region.end);
  interval.explain(region.start, sight.busy_until);
  interval.last_end = std::max(interval.last_end, region.end);
}

void UnseenWork::start_afresh() {
  if (!interval_) return;
  for (const auto& [account, name] : interval_->names) {
    if (!name.was_suspect) old_.insert(account);
  }
  interval_.reset();
}

double UnseenWork::excused_seconds(const Name& name) const {
  const double explained = interval_->explained_seconds + std::max(0.0, seen_busy_at_ - interval_->explained_until);
  return most_overstatement * (explained - name.explained_before) + name.spare_seconds;
}

double UnseenWork::excess_of(const Name& name) const {
  return interval_->busy_seconds - name.busy_before - excused_seconds(name);
}

void UnseenWork::add_reading(double start, double end, double share, double lag) {
  const double share_before = std::exchange(last_share_, share);
  if (!interval_) return;
  const double busy = share * (end - start);
  interval_->busy_seconds += busy;
  for (auto& [account, name] : interval_->names) {
    // Work before its first region is not its own.
    const double earlier = std::clamp(name.first_start + lag - start, 0.0, end - start);
    if (!name.share_before) name.share_before = lag > 0 ? share_before : share;
    const double known = std::clamp(name.explained_until - start, 0.0, name.explained_before);
    name.busy_before += std::min(busy, std::max(*name.share_before * earlier, known));
  }
}

std::vector<std::size_t> UnseenWork::judge(const Sample& sample) {
  const double previous = std::exchange(last_sample_, sample.clock);
  // GPM tells of exactly the time since its last reading, which is not taken for every sample.
  const Integral activity =
      sample.sums["activity.graphics"] - std::exchange(activity_, sample.sums["activity.graphics"]);
  const Reading<double> utilization = sample.gpu.number("utilization.gpu");
  const bool has_gpm = sample.gpu["activity.graphics"].has_value();
  if (sample.delay || (!has_gpm && !utilization)) {
    start_afresh();
  } else if (!has_gpm) {
    add_reading(previous, sample.clock, *utilization / 100, utilization_lag_seconds);
  } else if (activity.seconds > 0) {
    add_reading(sample.clock - activity.seconds, sample.clock, *activity.mean() / 100, 0);
  }
  if (!interval_) return {};
  Interval& interval = *interval_;

  std::vector<std::size_t> found;
  for (auto& [account, name] : interval.names) {
    // At first the readings may not show the work yet.
    const double age = sample.clock - name.first_start;
    name.is_doubtful = age <= longest_judged_seconds &&
                       (age < utilization_lag_seconds ? age > excused_seconds(name) : excess_of(name) > 0);
    // One long gap is other work, such as an evaluation.
    const double longest_gap = std::max(name.longest_gap, sample.clock - interval.last_end);
    const bool is_proved = excess_of(name) > utilization_lag_seconds + longest_gap;
    if (is_proved && name.launches >= least_repeats && affected_.insert(account).second) found.push_back(account);
  }
  std::erase_if(interval.names, [&](const auto& entry) {
    const auto& [account, name] = entry;
    const bool is_over = sample.clock - name.first_start > longest_judged_seconds && name.regions > least_repeats;
    if (is_over) old_.insert(account);
    return is_over;
  });
  return found;
}

bool UnseenWork::may_affect(std::size_t account) const {
  if (!interval_ || !interval_->names.contains(account)) return false;
  const Name& name = interval_->names.at(account);
  return name.is_doubtful && name.launches > 0 && !name.is_summed_up;
}

const UnseenWork::Name* UnseenWork::young_name(std::size_t account) const {
  if (!interval_ || !interval_->names.contains(account) || old_.contains(account)) return nullptr;
  const Name& name = interval_->names.at(account);
  return name.launches > 0 && !name.is_summed_up ? &name : nullptr;
}

std::optional<double> UnseenWork::shown_by(std::size_t account) const {
  const Name* name = young_name(account);
  return name != nullptr ? std::optional(name->first_start + utilization_lag_seconds) : std::nullopt;
}

bool UnseenWork::sum_up(std::size_t account) {
  const Name* name = young_name(account);
  const bool is_suspect = name != nullptr && name->is_doubtful && excess_of(*name) > name->least_suspect_excess;
  if (!interval_ || !interval_->names.contains(account)) return false;
  interval_->names.at(account).is_summed_up = true;
  interval_->names.at(account).was_suspect |= is_suspect;
  return is_suspect;
}

void UnseenWork::forget(std::size_t account) {
  affected_.erase(account);
  old_.erase(account);
  known_work_.erase(account);
  if (interval_) interval_->names.erase(account);
}

}  // namespace gpufacts::track
