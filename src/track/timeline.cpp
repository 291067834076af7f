#include "track/timeline.hpp"

#include <algorithm>

namespace gpufacts::track {

namespace {

constexpr std::size_t most_points = 8192;
/// The newest are never thinned: 40 s of an H100's power samples.
constexpr std::size_t whole_points = 2048;

}  // namespace

Timeline::Timeline(double start) : points_{{start, {}}} {}

// All its memory is touched at once, so that a long-lived process never seems to leak.
void Timeline::claim_memory() {
  if (points_.capacity() >= most_points) return;
  const std::size_t count = points_.size();
  points_.resize(most_points);
  points_.resize(count);
}

void Timeline::add(double until, double amount) {
  claim_memory();
  extend(until, {amount, until - end()});
}

void Timeline::copy_from(const Timeline& other) {
  claim_memory();
  points_ = other.points_;
}

void Timeline::skip(double until) {
  const bool ends_in_a_gap = points_.size() > 1 && points_.back().sum == points_[points_.size() - 2].sum;
  if (!ends_in_a_gap) return extend(until, {});
  points_.back().time = std::max(until, end());
}

void Timeline::extend(double until, Integral more) {
  if (until <= end()) return;
  more += total();
  points_.push_back({until, more});

  if (points_.size() < most_points) return;
  // A point goes if the gap that it leaves is under 1% of its age. Years leave fewer than 5000 points.
  std::size_t kept = 0;
  for (std::size_t i = 1; i + 1 < points_.size(); ++i) {
    const double next = points_[i + 1].time;
    const bool is_recent = i + whole_points >= points_.size();
    if (is_recent || next - points_[kept].time > (until - next) / 100) points_[++kept] = points_[i];
  }
  points_[++kept] = points_.back();
  points_.resize(kept + 1);
}

Integral Timeline::at(double time) const {
  const auto after =
      std::partition_point(points_.begin(), points_.end(), [&](const Point& point) { return point.time <= time; });
  if (after == points_.begin()) return {};
  if (after == points_.end()) return total();
  const Point& before = after[-1];
  const double share = (time - before.time) / (after->time - before.time);
  const Integral step = after->sum - before.sum;
  return {before.sum.value + share * step.value, before.sum.seconds + share * step.seconds};
}

}  // namespace gpufacts::track
