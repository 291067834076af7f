#include "profile/phases.hpp"

#include <cmath>

#include "base/statistics.hpp"

namespace gpufacts::profile {
namespace {

// Among the first few steps, one that is slower than this times the usual is warm-up, with all before it.
constexpr std::size_t first_few_steps = 3;
constexpr double warm_up_slowness = 1.2;
/// Later ones are warm-up only in an unbroken row, and when they are this much slower.
constexpr double long_warm_up_slowness = 1.5;
/// No more of the steps' time than this is warm-up, once the first few are over.
constexpr double longest_warm_up_share = 0.3;

/// Fewer repeats than this are steps only if they take about equally long.
constexpr std::size_t least_uneven_steps = 8;
constexpr double most_spread_of_few_steps = 1.5;
constexpr double least_slowness_of_a_stall = 2;

constexpr double shortest_phase_seconds = 1.5;
constexpr std::int64_t least_steps_in_a_phase = 3;
/// Both the mean and the median must change by this factor, and the middle halves of the steps must not overlap.
constexpr double least_change = 1.15;
constexpr double quartile = 0.25;
/// Each level of the search halves the phases at most, so there are up to eight.
constexpr int deepest_division = 3;
// A step that takes this long, and has this many times the usual launches, holds other work.
constexpr double shortest_other_work_seconds = 2;
constexpr double least_launches_of_other_work = 3;
/// Other work that comes more often is a part of the steps.
constexpr std::size_t most_other_works = 8;
constexpr std::size_t most_bins = 1000;

double mean_seconds(Marks marks) {
  return (marks.back().time - marks.front().time) / static_cast<double>(marks.back().steps - marks.front().steps);
}

std::vector<double> seconds_of_steps(Marks marks) {
  std::vector<double> seconds;
  for (const StepMark& mark : marks.subspan(1)) seconds.push_back(mark.last_seconds);
  return seconds;
}

double median_seconds(Marks marks) { return median(seconds_of_steps(marks)).value_or(0); }

double quantile_seconds(Marks marks, double share) {
  std::vector<double> seconds = seconds_of_steps(marks);
  std::ranges::sort(seconds);
  return seconds.at(static_cast<std::size_t>(std::lround(share * static_cast<double>(seconds.size() - 1))));
}

bool is_long_enough(Marks marks) {
  return marks.back().time - marks.front().time >= shortest_phase_seconds &&
         marks.back().steps - marks.front().steps >= least_steps_in_a_phase;
}

// Binary segmentation. With x the logarithm of each of n steps' times, and S(k) the sum of the first k, the likeliest
// change is at the k with the largest (S(k) - k S(n) / n)^2 / (k (n - k)).
std::size_t likeliest_change(Marks marks) {
  constexpr double shortest_step = 1e-6;
  std::vector<double> sums{0};
  for (std::size_t i = 1; i < marks.size(); ++i) {
    sums.push_back(sums.back() + std::log(std::max(mean_seconds(marks.subspan(i - 1, 2)), shortest_step)));
  }
  const auto count = static_cast<double>(marks.size() - 1);
  std::size_t best = 0;
  double best_score = 0;
  for (std::size_t i = 1; i + 1 < marks.size(); ++i) {
    const auto before = static_cast<double>(i);
    const double score = std::pow(sums[i] - before * sums.back() / count, 2) / (before * (count - before));
    if (score <= best_score || !is_long_enough(marks.first(i + 1)) || !is_long_enough(marks.subspan(i))) continue;
    best = i;
    best_score = score;
  }
  return best;
}

/// Divides all the way down, since a slow part in the middle shows only once both its edges are found.
void add_candidates(Marks marks, int depth, std::vector<const StepMark*>& edges) {
  const std::size_t change = depth < deepest_division && marks.size() > 2 ? likeliest_change(marks) : 0;
  if (change == 0) return;
  add_candidates(marks.first(change + 1), depth + 1, edges);
  edges.push_back(&marks[change]);
  add_candidates(marks.subspan(change), depth + 1, edges);
}

bool is_slower(Marks slow, Marks fast) {
  return mean_seconds(slow) >= least_change * mean_seconds(fast) &&
         median_seconds(slow) >= least_change * median_seconds(fast) &&
         quantile_seconds(slow, quartile) > quantile_seconds(fast, 1 - quartile);
}

void add_changes(Marks marks, std::vector<double>& times) {
  std::vector<const StepMark*> edges{&marks.front()};
  add_candidates(marks, 0, edges);
  edges.push_back(&marks.back());
  for (std::size_t i = 1; i + 1 < edges.size();) {
    const Marks before(edges[i - 1], edges[i] + 1);
    const Marks after(edges[i], edges[i + 1] + 1);
    if (is_slower(before, after) || is_slower(after, before)) {
      ++i;
      continue;
    }
    edges.erase(edges.begin() + static_cast<std::ptrdiff_t>(i));
    i = std::max<std::size_t>(i - 1, 1);
  }
  for (std::size_t i = 1; i + 1 < edges.size(); ++i) times.push_back(edges[i]->time);
}

/// The places of the marks that end it.
std::vector<std::size_t> other_work_in(Marks marks) {
  std::vector<double> launches;
  for (std::size_t i = 1; i < marks.size(); ++i) launches.push_back(launches_in_a_step(marks.subspan(i - 1, 2)));
  const double usual = median(launches).value_or(0);
  std::vector<std::size_t> ends;
  for (std::size_t i = 1; i < marks.size(); ++i) {
    const bool is_long = marks[i].last_seconds >= shortest_other_work_seconds;
    if (is_long && launches[i - 1] >= least_launches_of_other_work * usual) ends.push_back(i);
  }
  return ends.size() <= most_other_works ? ends : std::vector<std::size_t>();
}

/// Where a stall comes every so many steps, as an evaluation does, only whole cycles give the right mean.
Marks whole_cycles(Marks marks) {
  const double usual = median_seconds(marks);
  std::vector<std::int64_t> stalls;
  for (const StepMark& mark : marks.subspan(1)) {
    if (mark.last_seconds > least_slowness_of_a_stall * usual) stalls.push_back(mark.steps);
  }
  if (stalls.size() < 2) return marks;
  const std::int64_t cycle = stalls[1] - stalls[0];
  const bool is_regular = std::ranges::adjacent_find(stalls, [&](std::int64_t one, std::int64_t next) {
                            return next - one != cycle;
                          }) == stalls.end();
  const std::int64_t steps = marks.back().steps - marks.front().steps;
  const bool fills_the_run = steps / cycle <= std::ssize(stalls);
  if (!is_regular || !fills_the_run) return marks;
  return {std::ranges::lower_bound(marks, marks.front().steps + steps % cycle, {}, &StepMark::steps), marks.end()};
}

}  // namespace

Marks steady_marks(const StepSeries& series, double slowed_until) {
  Marks marks = series.marks;
  const auto usual_launches = static_cast<double>(series.launches);
  while (marks.size() > 2 && launches_in_a_step(marks.last(2)) > largest_change_of_an_optimizers_step * usual_launches)
    marks = marks.first(marks.size() - 1);
  const bool is_chance = !series.is_optimizer && marks.size() > 1 && marks.size() <= least_uneven_steps &&
                         quantile_seconds(marks, 1) > most_spread_of_few_steps * quantile_seconds(marks, quartile) &&
                         quantile_seconds(marks, 1 - quartile) > most_spread_of_few_steps * quantile_seconds(marks, 0);
  if (is_chance) return {};
  if (marks.size() <= first_few_steps) return marks;
  const double usual = median_seconds(marks);
  const double latest_start = marks.front().time + longest_warm_up_share * (marks.back().time - marks.front().time);
  std::size_t first = 0;
  for (std::size_t i = 1; i + 2 < marks.size() && (i <= first_few_steps || marks[i].time <= latest_start); ++i) {
    const double seconds = mean_seconds(marks.subspan(i - 1, 2));
    const bool is_early_and_slow = i <= first_few_steps && seconds > warm_up_slowness * usual;
    const bool is_still_slow = i == first + 1 && seconds > long_warm_up_slowness * usual;
    const bool was_slowed = marks[i - 1].time < slowed_until && marks[i].time <= latest_start;
    if (i == 1 || is_early_and_slow || is_still_slow || was_slowed) first = i;
  }
  return whole_cycles(marks.subspan(first));
}

Marks marks_within(Marks marks, const TimeSpan& span) {
  return {std::ranges::lower_bound(marks, span.start, {}, &StepMark::time),
          std::ranges::upper_bound(marks, std::max(span.start, span.end), {}, &StepMark::time)};
}

std::optional<Step> step_between(Marks marks) {
  if (marks.empty() || marks.back().steps - marks.front().steps < 2 || mean_seconds(marks) <= 0) return std::nullopt;
  return Step{.seconds = mean_seconds(marks),
              .median_seconds = median_seconds(marks),
              .count = marks.back().steps - marks.front().steps,
              .span = {marks.front().time, marks.back().time}};
}

double launches_in_a_step(Marks marks) {
  return static_cast<double>(marks.back().launches - marks.front().launches) /
         static_cast<double>(marks.back().steps - marks.front().steps);
}

std::vector<StepBin> binned(Marks marks) {
  std::vector<StepBin> bins;
  if (marks.empty()) return bins;
  const double shortest_bin = (marks.back().time - marks.front().time) / most_bins;
  const StepMark* start = marks.data();
  for (const StepMark& mark : marks.subspan(1)) {
    if (mark.time - start->time < shortest_bin && &mark != &marks.back()) continue;
    bins.push_back({.span = {start->time, mark.time}, .count = mark.steps - start->steps});
    start = &mark;
  }
  return bins;
}

std::vector<TimeSpan> phases_in(const TimeSpan& span, Marks marks) {
  marks = marks_within(marks, span);
  if (marks.size() < 2) return {span};
  const double shortest_margin = std::max(shortest_other_work_seconds, 2 * mean_seconds(marks));
  std::vector<double> edges{span.start};
  if (marks.front().time - span.start >= shortest_margin) edges.push_back(marks.front().time);
  std::size_t first = 0;
  for (const std::size_t end : other_work_in(marks)) {
    add_changes(marks.subspan(first, end - first), edges);
    edges.insert(edges.end(), {marks[end - 1].time, marks[end].time});
    first = end;
  }
  add_changes(marks.subspan(first), edges);
  if (span.end - marks.back().time >= shortest_margin) edges.push_back(marks.back().time);
  edges.push_back(span.end);
  std::vector<TimeSpan> phases;
  for (std::size_t i = 1; i < edges.size(); ++i) {
    if (edges[i] > edges[i - 1]) phases.push_back({edges[i - 1], edges[i]});
  }
  return phases;
}

}  // namespace gpufacts::profile
