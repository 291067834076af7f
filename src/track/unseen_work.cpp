#include "track/unseen_work.hpp"

#include <algorithm>

namespace gpufacts::track {
namespace {

/// Enough for thousands of launches. A longer region has more likely waited for its kernels.
constexpr double longest_launch_seconds = 0.01;
/// How many times longer than a name's regions without FLOPs the GPU must be busy beyond what is explained.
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
/// A warm-up within the same reading can pass for that much, and a region that waited has its right time.
constexpr double least_excess_beside_a_warm_up = 0.15;
/// The stream that a name lacked shows at least that many times the work.
constexpr double least_gain_of_a_stream = 2;

bool is_like_launches(const EndedRegion& region) {
  return !region.has_slept && region.seconds() <= longest_launch_seconds;
}

}  // namespace

Missing UnseenWork::reason(std::string_view cause) {
  return {Reason::no_data, std::string(cause) +
                               "; give add_stream each stream that the region uses and then 0 for no more, "
                               "or give the tracker a way to synchronize"};
}

void UnseenWork::Interval::explain(double from, double to) {
  explained_seconds += std::max(0.0, to - std::max(from, explained_until));
  explained_until = std::max(explained_until, to);
}

UnseenWork::Name& UnseenWork::name_of(const EndedRegion& region) {
  if (!interval_) interval_ = Interval{.start = region.start};
  const Name first{.first_start = region.start,
                   .busy_before = interval_->busy_seconds,
                   .explained_before = interval_->explained_seconds,
                   .explained_until = std::min(interval_->explained_until, region.start)};
  return interval_->names.try_emplace(region.account, first).first->second;
}

bool UnseenWork::follow_added_streams(std::size_t account, const Sight& sight) {
  const auto [entry, is_first] = latest_.try_emplace(account);
  const Latest before = entry->second;
  const bool has_a_new_stream = sight.newest_side_stream > before.newest_side_stream;
  // A name that makes a stream for each step would never be judged.
  const bool starts_anew = has_a_new_stream && !is_first && !before.had_a_new_stream;
  const bool shows_what_it_lacked =
      starts_anew && may_affect(account) && sight.queued_seconds > least_gain_of_a_stream * before.queued_seconds;
  if (starts_anew) forget(account);
  latest_[account] = {.newest_side_stream = std::max(before.newest_side_stream, sight.newest_side_stream),
                      .had_a_new_stream = has_a_new_stream,
                      .queued_seconds = sight.queued_seconds};
  return shows_what_it_lacked;
}

bool UnseenWork::note_region(const EndedRegion& region, const Sight& sight) {
  const bool shows_what_it_lacked = follow_added_streams(region.account, sight);
  if (interval_ && region.start - interval_->last_end >= shortest_noted_gap) {
    for (auto& [account, other] : interval_->names) {
      if (other.regions > 0) other.longest_gap = std::max(other.longest_gap, region.start - interval_->last_end);
    }
  }
  Name& name = name_of(region);
  Interval& interval = *interval_;
  // A region with FLOPs has launched something. Any other that is longer than launches may be loading data.
  const bool has_flops = region.work.flops > 0;
  name.launches += region.may_hide_work && (has_flops || is_like_launches(region)) ? 1 : -1;
  name.has_flops |= has_flops;
  name.shows_flops |= has_flops && sight.queued_seconds >= longest_bare_launch_seconds;
  name.may_have_waited |= !is_like_launches(region);
  ++name.regions;
  name.last_start = region.start;
  if (!has_flops) name.spare_seconds += least_excess * region.seconds();
  name.is_summed_up = false;

  if (sight.was_busy_at_start) interval.explain(interval.last_end, region.start);
  // CUDA spins while it waits, so a region that slept has waited for something else, or for its threads' FLOPs.
  if (!region.has_slept || has_flops) interval.explain(region.start, region.end);
  interval.explain(region.start, sight.busy_until);
  interval.last_end = std::max(interval.last_end, region.end);
  return shows_what_it_lacked;
}

void UnseenWork::start_afresh() {
  if (!interval_) return;
  for (const auto& [account, name] : interval_->names) {
    if (name.regions > 0 && !name.was_suspect) old_.insert(account);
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

bool UnseenWork::is_doubtful(std::size_t account, const Name& name) const {
  const double age = last_sample_ - name.first_start;
  // Any other may be a part of the program's start, which launched nothing.
  const bool stays_in_doubt = name.has_flops && !old_.contains(account);
  if (age > longest_judged_seconds && !stays_in_doubt) return false;
  // At first the readings may not show the work yet.
  return age < utilization_lag_seconds ? age > excused_seconds(name) : excess_of(name) > 0;
}

void UnseenWork::add_reading(double start, double end, double share, double lag) {
  const double share_before = std::exchange(last_share_, share);
  if (!interval_) return;
  const double busy = share * (end - start);
  interval_->busy_seconds += busy;
  for (auto& [account, name] : interval_->names) {
    // Work before its first region is not its own.
    const double earlier = std::clamp(name.first_start + lag - start, 0.0, end - start);
    if (!name.share_before) {
      name.share_before = lag > 0 ? share_before : share;
      name.first_lag = lag;
    }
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

  std::vector<std::size_t> found;
  for (const auto& [account, name] : interval_->names) {
    // One long gap is other work, such as an evaluation.
    const double longest_gap = std::max(name.longest_gap, sample.clock - interval_->last_end);
    const bool is_proved = excess_of(name) > utilization_lag_seconds + longest_gap;
    if (is_proved && name.launches >= least_repeats && affected_.insert(account).second) found.push_back(account);
  }
  retire_names();
  return found;
}

void UnseenWork::retire_names() {
  std::erase_if(interval_->names, [&](const auto& entry) {
    const auto& [account, name] = entry;
    if (last_sample_ - name.first_start <= longest_judged_seconds || name.regions == 0) return false;
    if (name.regions <= least_repeats) {
      if (!name.was_suspect && !is_suspect(account)) old_.insert(account);
      return false;
    }
    // A short run's summary may come at any time.
    if (name.last_start - name.first_start <= longest_judged_seconds && is_suspect(account)) return false;
    // What spoke against it may have been another program's work.
    if (excess_of(name) <= 0) affected_.erase(account);
    old_.insert(account);
    return true;
  });
}

bool UnseenWork::may_affect(std::size_t account) const {
  if (!interval_ || !interval_->names.contains(account)) return false;
  const Name& name = interval_->names.at(account);
  return name.launches > 0 && !name.is_summed_up && is_doubtful(account, name);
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

bool UnseenWork::is_suspect(std::size_t account) const {
  const Name* name = young_name(account);
  if (name == nullptr || !is_doubtful(account, *name)) return false;
  // A lagging reading may be all of a warm-up, which is likelier than that a known stream shows only a part.
  if (name->shows_flops) return excess_of(*name) > std::max(name->first_lag, least_excess_beside_a_warm_up);
  return excess_of(*name) > (name->may_have_waited ? least_excess_beside_a_warm_up : least_excess_of_a_short_run);
}

bool UnseenWork::sum_up(std::size_t account) {
  if (!interval_ || !interval_->names.contains(account)) return false;
  const bool loses_its_time = is_suspect(account);
  Name& name = interval_->names.at(account);
  name.is_summed_up = true;
  name.was_suspect |= loses_its_time;
  return loses_its_time;
}

void UnseenWork::forget(std::size_t account) {
  affected_.erase(account);
  old_.erase(account);
  latest_.erase(account);
  if (interval_) interval_->names.erase(account);
}

}  // namespace gpufacts::track
