#include "track/unread_regions.hpp"

#include <algorithm>
#include <utility>

namespace gpufacts::track {

bool covers_all_of(double seconds, const Integral& sum) {
  constexpr double nearly_all = 0.99;
  return sum.coverage_of(seconds) >= nearly_all;
}

double start_for_sampling(double start, double end) {
  constexpr double shortest_span = 1e-6;
  return std::min(start, end - shortest_span);
}

void Streak::add(const EndedRegion& region) {
  // Four fifths of a streak's time are then its regions'.
  constexpr double widest_gap_share = 0.25;
  if (region.start - end > widest_gap_share * region.seconds()) start = region.start;
  end = std::max(end, region.end);
}

void UnreadRegions::add(const EndedRegion& region, double new_seconds, const Streak& streak, std::size_t most_entries) {
  // Dropping those that still wait for their samples would let none ever be measured.
  while (entries_.size() >= most_entries && measured_ > 0) {
    const std::uint64_t missed = entries_.front().missed_before + 1;
    remove_next();
    ++dropped_;
    (entries_.empty() ? missed_since_newest_ : entries_.front().missed_before) += missed;
  }
  if (entries_.size() >= most_entries) {
    ++dropped_;
    ++missed_since_newest_;
    return;
  }
  entries_.push_back({.region = region,
                      .own_seconds = new_seconds,
                      .streak_start = streak.start,
                      .missed_before = std::exchange(missed_since_newest_, 0)});
}

void UnreadRegions::count_all_as_untimed() {
  for (const Entry& entry : entries_) missed_since_newest_ += entry.missed_before + 1;
  entries_.clear();
  measured_ = 0;
  dropped_ = 0;
}

std::size_t UnreadRegions::share_time_from(std::size_t first) {
  std::size_t last = first;
  double end = entries_[first].region.end;
  for (std::size_t i = first + 1; i < entries_.size(); ++i) {
    if (entries_[i].region.start >= end) break;
    end = std::max(end, entries_[i].region.end);
    last = i;
  }
  double own_seconds = 0;
  double seconds = 0;
  for (std::size_t i = first; i <= last; ++i) {
    own_seconds += entries_[i].own_seconds;
    seconds += entries_[i].region.seconds();
  }
  for (std::size_t i = first; i <= last && seconds > 0; ++i) {
    entries_[i].own_seconds = entries_[i].region.seconds() * (own_seconds / seconds);
  }
  return last + 1;
}

void UnreadRegions::measure(const History& history, const EnergyState& energy) {
  const double covered = history.end();
  std::size_t streak_last = measured_;
  std::size_t shared_until = measured_;
  for (; measured_ < entries_.size() && entries_[measured_].region.end <= covered; ++measured_) {
    if (measured_ == shared_until) shared_until = share_time_from(measured_);
    Entry& entry = entries_[measured_];
    const EndedRegion& region = entry.region;
    const double start = start_for_sampling(region.start, region.end);
    const Integral joules = history.energy.between(start, region.end);
    const Integral throttled = history.throttling.between(start, region.end);
    entry.has_energy = covers_all_of(region.end - start, joules);
    entry.watts = joules.mean().value_or(0);
    entry.has_throttling = covers_all_of(region.end - start, throttled);
    entry.throttled_seconds = throttled.mean().value_or(0) * entry.own_seconds;

    const Energy quality = energy.quality_since(region.start);
    entry.method = quality.method;
    entry.resolution = static_cast<float>(quality.resolution);
    entry.includes_cpu = quality.includes_cpu;
    streak_last = std::max(streak_last, measured_);
    while (streak_last + 1 < entries_.size() && entries_[streak_last + 1].streak_start == entry.streak_start) {
      ++streak_last;
    }
    const double streak_seconds = entries_[streak_last].region.end - entry.streak_start;
    entry.is_too_short = std::max(region.seconds(), streak_seconds) < quality.resolution;
  }
}

void UnreadRegions::remove_next() {
  entries_.pop_front();
  --measured_;
}

}  // namespace gpufacts::track
