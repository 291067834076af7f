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
/// Regions over that long without an excess clear their name, so that later work is not taken for theirs.
constexpr double least_seconds_to_clear = 2 * UnseenWork::utilization_lag_seconds;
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

UnseenWork::Past UnseenWork::past_of(std::size_t account) const {
  const auto found = pasts_.find(account);
  return found != pasts_.end() ? found->second : Past();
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
  const Past first{.newest_stream_at_first = sight.newest_stream, .most_queued_seconds = sight.queued_seconds};
  Past& past = pasts_.try_emplace(account, first).first->second;
  const double most_before = past.most_queued_seconds;
  past.most_queued_seconds = std::max(most_before, sight.queued_seconds);
  if (sight.newest_busy_stream <= past.newest_stream_at_first) return false;
  if (sight.queued_seconds <= least_gain_of_a_stream * most_before) return false;
  const bool has_lacked_it = young_name(account) != nullptr;
  forget(account);
  pasts_[account] = first;
  return has_lacked_it;
}

void UnseenWork::excuse_outer_region(const EndedRegion& region) {
  const double seconds = std::min(region.end, interval_->explained_until) - region.start;
  for (auto& [account, name] : interval_->names) {
    if (account == region.account || name.last_start < region.start) name.spare_seconds += std::max(0.0, seconds);
  }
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
  name.last_end = region.end;
  if (!has_flops) name.spare_seconds += least_excess * region.seconds();
  name.is_summed_up = false;

  if (sight.idle_at < region.start) interval.explain(std::max(interval.last_end, sight.idle_at), region.start);
  // CUDA spins while it waits, so a region that slept has waited for something else, or for its threads' FLOPs.
  if (!region.has_slept || has_flops) {
    if (region.start < interval.last_start) excuse_outer_region(region);
    interval.explain(region.start, region.end);
  }
  interval.explain(region.start, sight.busy_until);
  interval.last_start = std::max(interval.last_start, region.start);
  interval.last_end = std::max(interval.last_end, region.end);
  return shows_what_it_lacked;
}

void UnseenWork::start_afresh() {
  for (auto& [account, past] : pasts_) past.is_on_probation = false;
  if (!interval_) return;
  for (const auto& [account, name] : interval_->names) {
    if (name.regions > 0 && !name.was_suspect) pasts_[account].is_old = true;
  }
  interval_.reset();
}

void UnseenWork::note_busy_stream(double since, double time) {
  seen_busy_since_ = since;
  seen_busy_at_ = time;
}

double UnseenWork::excused_seconds(const Name& name) const {
  const double waited = seen_busy_at_ - std::max(seen_busy_since_, interval_->explained_until);
  const double explained = interval_->explained_seconds + std::max(0.0, waited);
  return most_overstatement * (explained - name.explained_before) + name.spare_seconds;
}

double UnseenWork::excess_of(const Name& name) const {
  return interval_->busy_seconds - name.busy_before - excused_seconds(name);
}

bool UnseenWork::is_doubtful(std::size_t account, const Name& name) const {
  const double age = last_sample_ - name.first_start;
  // Any other may be a part of the program's start, which launched nothing.
  const bool stays_in_doubt = name.has_flops && !past_of(account).is_old;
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
    if (!name.share_before) name.share_before = lag > 0 ? share_before : share;
    const double known = std::clamp(name.explained_until - start, 0.0, name.explained_before);
    name.busy_before += std::min(busy, std::max(*name.share_before * earlier, known));
    if (earlier > 0) name.early_excess = std::clamp(excess_of(name), 0.0, lag);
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
  std::erase_if(interval_->names, [&](const auto& entry) {
    const auto& [account, name] = entry;
    const bool was_affected = affects(account);
    const bool ends = name.regions > 0 && review(account, name);
    if (affects(account) && !was_affected) found.push_back(account);
    return ends;
  });
  return found;
}

bool UnseenWork::review(std::size_t account, const Name& name) {
  Past& past = pasts_[account];
  const bool ends = is_over(account, name);
  const bool looks_partial = name.has_flops && name.launches > 0 && has_an_excess(name);
  if (is_proved(name)) past.is_affected = true;

  const bool is_cleared = name.last_start - name.first_start >= least_seconds_to_clear && excess_of(name) <= 0;
  const bool has_aged = last_sample_ - name.first_start > longest_judged_seconds && !looks_partial;
  if (name.has_flops ? (is_cleared || has_aged) && !name.was_suspect : ends) past.is_old = true;
  if (!ends) return false;

  // On a mostly idle GPU, no one entry gathers enough for a proof.
  if (looks_partial && (past.is_on_probation || name.was_suspect)) past.is_affected = true;
  past.is_on_probation = looks_partial && !past.is_affected;
  // What spoke against it may have been another program's work.
  if (excess_of(name) <= 0) past.is_affected = false;
  return true;
}

bool UnseenWork::is_proved(const Name& name) const {
  // One long gap is other work, such as an evaluation.
  const double longest_gap = std::max(name.longest_gap, last_sample_ - name.last_end);
  return name.launches >= least_repeats && excess_of(name) > utilization_lag_seconds + longest_gap;
}

bool UnseenWork::is_over(std::size_t account, const Name& name) const {
  if (last_sample_ - name.first_start <= longest_judged_seconds || name.regions <= least_repeats) return false;
  // A short run's summary may come at any time.
  return name.last_start - name.first_start > longest_judged_seconds || !is_suspect(account);
}

bool UnseenWork::may_affect(std::size_t account) const {
  if (!interval_ || !interval_->names.contains(account)) return false;
  const Name& name = interval_->names.at(account);
  return name.launches > 0 && !name.is_summed_up && is_doubtful(account, name);
}

const UnseenWork::Name* UnseenWork::young_name(std::size_t account) const {
  if (!interval_ || !interval_->names.contains(account) || past_of(account).is_old) return nullptr;
  const Name& name = interval_->names.at(account);
  return name.launches > 0 && !name.is_summed_up ? &name : nullptr;
}

std::optional<double> UnseenWork::shown_by(std::size_t account) const {
  const Name* name = young_name(account);
  return name != nullptr ? std::optional(name->first_start + utilization_lag_seconds) : std::nullopt;
}

bool UnseenWork::has_an_excess(const Name& name) const {
  // A warm-up is likelier than that a known stream shows only a part.
  if (name.shows_flops) return excess_of(name) > name.early_excess + least_excess_beside_a_warm_up;
  return excess_of(name) > (name.may_have_waited ? least_excess_beside_a_warm_up : least_excess_of_a_short_run);
}

bool UnseenWork::is_suspect(std::size_t account) const {
  const Name* name = young_name(account);
  return name != nullptr && is_doubtful(account, *name) && has_an_excess(*name);
}

bool UnseenWork::sum_up(std::size_t account) {
  const Past past = past_of(account);
  const bool loses_its_time = is_suspect(account) || (past.is_on_probation && !past.is_old);
  if (interval_ && interval_->names.contains(account)) {
    Name& name = interval_->names.at(account);
    name.is_summed_up = true;
    name.was_suspect |= loses_its_time;
  }
  return loses_its_time;
}

void UnseenWork::forget(std::size_t account) {
  pasts_.erase(account);
  if (interval_) interval_->names.erase(account);
}

}  // namespace gpufacts::track
