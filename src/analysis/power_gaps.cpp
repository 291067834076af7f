#include "analysis/power_gaps.hpp"

#include <algorithm>

#include "base/time.hpp"

namespace gpufacts {
namespace {

constexpr double coarsest_step = 0.05;
constexpr std::size_t least_steps = 25;
// The levels of idleness and of work, as quantiles that a few stray samples cannot move.
constexpr double idle_quantile = 0.05;
constexpr double work_quantile = 0.95;
/// Work that raises the power by less than this share cannot be told from a gap.
constexpr double least_contrast = 0.3;
/// Of the way from idleness to work. Bursts of work are often too short to reach the top.
constexpr double gap_level = 0.25;
constexpr double shortest_gap = 0.035;
constexpr double least_share_of_usual = 0.1;
/// Dips for more of the time than the GPU was idle, plus this, are light work and no gaps.
constexpr double slack_share = 0.15;
/// Of the way from a resting GPU's power to that of work. Real gaps fall below it. Dips that do not may be a beat:
/// steps of 23 ms, read every 20 ms, seem to pause every 150 ms.
constexpr double highest_floor = 0.15;

/// The highest of the GPU's resting levels, since it draws more while a program holds it.
std::optional<double> resting_watts(const Recording& recording) {
  std::optional<double> resting;
  auto step = recording.recent_power.begin();
  for (const Interval& interval : recording.intervals) {
    // The lowest, since the driver's activity lags behind its power.
    double lowest = never;
    for (; step != recording.recent_power.end() && step->end <= interval.end; ++step) {
      lowest = std::min(lowest, step->watts);
    }
    const bool rests = lowest < never && kernel_share(interval).value_or(1) < fully_idle_share;
    if (rests) resting = std::max(resting.value_or(0), lowest);
  }
  return resting;
}

}  // namespace

double PowerGaps::share() const {
  double seconds = 0;
  for (const TimeSpan& gap : gaps) seconds += gap.seconds();
  return seconds / watched.seconds();
}

double PowerGaps::usual_seconds() const {
  std::vector<double> lengths;
  for (const TimeSpan& gap : gaps) lengths.push_back(gap.seconds());
  std::ranges::sort(lengths);
  double rest = share() * watched.seconds() / 2;
  for (const double length : lengths) {
    rest -= length;
    if (rest < 0) return length;
  }
  return lengths.back();
}

std::optional<PowerGaps> power_gaps_in(const WorkingSpan& work) {
  std::vector<PowerStep> steps;
  std::vector<double> levels;
  for (const PowerStep& step : work.recording().recent_power) {
    if (step.start < work.span().start || step.end > work.span().end || step.end - step.start > coarsest_step) continue;
    steps.push_back(step);
    levels.push_back(step.watts);
  }
  if (steps.size() < least_steps) return std::nullopt;
  std::ranges::sort(levels);
  const auto quantile = [&](double share) {
    return levels[static_cast<std::size_t>(share * static_cast<double>(levels.size()))];
  };
  const double low = quantile(idle_quantile);
  const double high = quantile(work_quantile);
  if (high < (1 + least_contrast) * low) return std::nullopt;
  const std::optional<double> resting = resting_watts(work.recording());
  if (resting && low > *resting + highest_floor * (high - *resting)) return std::nullopt;

  PowerGaps found{.gaps = {}, .watched = {steps.front().start, steps.back().end}};
  for (const PowerStep& step : steps) {
    if (step.watts > low + gap_level * (high - low)) continue;
    const bool goes_on = !found.gaps.empty() && step.start - found.gaps.back().end < 1e-3;
    if (!goes_on) found.gaps.push_back({.start = step.start});
    found.gaps.back().end = step.end;
  }
  std::erase_if(found.gaps, [](const TimeSpan& gap) { return gap.seconds() < shortest_gap; });
  if (found.gaps.empty() || found.share() > 1 - work.busy() + slack_share) return std::nullopt;
  // Beside long stalls, the dips within the work would blur their count and spacing.
  const double shortest_that_counts = least_share_of_usual * found.usual_seconds();
  std::erase_if(found.gaps, [&](const TimeSpan& gap) { return gap.seconds() < shortest_that_counts; });
  return found;
}

}  // namespace gpufacts
