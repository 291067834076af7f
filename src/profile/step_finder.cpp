#include "profile/step_finder.hpp"

#include <bit>
#include <utility>

namespace gpufacts::profile {
namespace {

/// Kernels with less of both the time and the launches, such as logging's, do not make a longer period the step.
constexpr double least_share_of_a_step = 0.01;
constexpr double least_share_of_one_line = 0.9;
/// A longer period wins if it covers this much of the time that a shorter one does. An optimiser's needs less.
constexpr double least_relative_cover = 0.6;
constexpr double least_relative_cover_of_optimizer = 0.1;
/// Other work that lasts this long, such as an evaluation, may have a step of its own.
constexpr double shortest_hole_seconds = 2;
constexpr double least_slowness_of_a_hole = 5;
/// Steps that fill less of a span than this do not stand for it.
constexpr double least_share_in_steps = 0.25;
constexpr std::size_t most_series = 8;
constexpr std::size_t most_marks = 16384;

bool covers_enough(bool is_optimizer, double seconds, double most_seconds) {
  return seconds > 0 &&
         seconds >= (is_optimizer ? least_relative_cover_of_optimizer : least_relative_cover) * most_seconds;
}

/// A compiled function's loop runs within one line, and what that line launches beside the loop is no logging.
bool opens_a_compiled_loop(const Period& period, std::span<const Launch> launches) {
  const std::size_t start = period.starts[period.starts.size() - 2];
  const std::span<const Launch> repeat = launches.subspan(start, period.starts.back() - start);
  const auto at_its_line = static_cast<double>(std::ranges::count(repeat, repeat.front().line, &Launch::line));
  return repeat.front().line != 0 && at_its_line >= least_share_of_one_line * static_cast<double>(repeat.size());
}

/// A model's layers repeat too, so the step is the optimiser's period, or else the longest that matters.
const Period* likeliest_step(const std::vector<Period>& periods, std::span<const Launch> launches) {
  double all_seconds = 0;
  for (const Launch& launch : launches) all_seconds += launch.seconds;
  double longest_cover = 0;
  for (const Period& period : periods) longest_cover = std::max(longest_cover, period.regular_seconds);
  const auto matters = [&](const Period& period) {
    if (opens_a_compiled_loop(period, launches)) return true;
    double seconds = 0;
    double count = 0;
    for (const Period& other : periods) {
      if (!is_near(static_cast<double>(other.launches), static_cast<double>(period.launches))) continue;
      seconds += other.anchor_seconds;
      count += static_cast<double>(other.anchor_count);
    }
    const bool takes_time = seconds > least_share_of_a_step * all_seconds;
    return takes_time || count >= least_share_of_a_step * static_cast<double>(launches.size());
  };
  const auto merit = [](const Period& period) {
    const auto per_repeat = static_cast<std::int64_t>(period.anchor_count / period.starts.size());
    return std::tuple(period.is_optimizer, period.launches, -per_repeat, period.regular_seconds);
  };
  const Period* best = nullptr;
  for (const Period& period : periods) {
    const bool is_better = best == nullptr || merit(period) > merit(*best);
    if (is_better && covers_enough(period.is_optimizer, period.regular_seconds, longest_cover) &&
        (period.is_optimizer || matters(period))) {
      best = &period;
    }
  }
  return best;
}

/// The time in steps that have about the usual number of launches.
double cover_of(const StepSeries& series, const TimeSpan& span) {
  double seconds = 0;
  for (std::size_t i = 1; i < series.marks.size(); ++i) {
    const StepMark& from = series.marks[i - 1];
    const StepMark& to = series.marks[i];
    const double launches =
        static_cast<double>(to.launches - from.launches) / static_cast<double>(to.steps - from.steps);
    const auto usual = static_cast<double>(series.launches);
    const bool is_regular = series.is_optimizer ? launches < largest_change_of_an_optimizers_step * usual ||
                                                      to.last_seconds < shortest_hole_seconds
                                                : is_near(launches, usual);
    if (is_regular) seconds += span.overlap_with(from.time, to.time);
  }
  return seconds;
}

}  // namespace

void StepFinder::discover(std::size_t first, std::size_t end, bool searches_holes) {
  const std::span<const Launch> launches = std::span(batch_).subspan(first, end - first);
  const std::vector<Period> periods = periods_in(launches);
  const Period* step = likeliest_step(periods, launches);
  if (step == nullptr) return;
  const auto goes_on = [&](const Tracker& tracker) {
    const auto same = std::ranges::find(periods, tracker.series.anchor, &Period::anchor);
    const auto is_as_long = [&](std::size_t other) {
      return is_near(static_cast<double>(other), static_cast<double>(step->launches));
    };
    return same != periods.end() && is_as_long(same->launches) && is_as_long(tracker.series.launches);
  };
  if (trackers_.size() < most_series && std::ranges::none_of(trackers_, goes_on)) {
    trackers_.push_back({.series = {.anchor = step->anchor,
                                    .is_optimizer = step->is_optimizer,
                                    .launches = step->launches,
                                    .least_absence = step->least_absence},
                         .first_launch = launches_before_ + static_cast<std::int64_t>(first + step->starts.front())});
  }
  if (!searches_holes) return;
  std::vector<std::size_t> edges = step->starts;
  edges.insert(edges.begin(), 0);
  edges.push_back(launches.size() - 1);
  for (std::size_t i = 1; i < edges.size(); ++i) {
    const bool is_long = launches[edges[i]].time - launches[edges[i - 1]].time >= shortest_hole_seconds;
    const bool is_a_step = is_near(static_cast<double>(edges[i] - edges[i - 1]), static_cast<double>(step->launches));
    if (is_long && !is_a_step) discover(first + edges[i - 1], first + edges[i], false);
  }
}

// Only some launches are timed on the GPU. The others are taken to have waited in its queue as long as the last of
// those.
void StepFinder::mark(Tracker& tracker, const Launch& launch, std::int64_t number) {
  StepSeries& series = tracker.series;
  const std::optional<std::int64_t> last = std::exchange(tracker.last_anchor, number);
  if (last && number - *last < static_cast<std::int64_t>(series.least_absence)) return;
  const bool is_timed = launch.queue_seconds != Launch::untimed;
  const bool follows_a_timed_one = std::exchange(tracker.was_timed, is_timed);
  const double kernel_seconds = std::exchange(tracker.kernel_seconds, 0);
  if (is_timed) tracker.queue_seconds = launch.queue_seconds;
  std::vector<StepMark>& marks = series.marks;
  StepMark next{.time = launch.time + tracker.queue_seconds, .steps = 0, .launches = number, .last_seconds = 0};
  if (!marks.empty()) {
    next.time = std::max(next.time, marks.back().time);
    next.steps = marks.back().steps + 1;
    next.last_seconds = next.time - marks.back().time;
    std::optional<double>& shortest = tracker.shortest_timed_step;
    if (is_timed && follows_a_timed_one) shortest = std::min(shortest.value_or(next.last_seconds), next.last_seconds);
    // While the queue fills, the host's steps are shorter than any that the GPU can run.
    next.last_seconds = std::max(next.last_seconds, std::min(kernel_seconds, shortest.value_or(0)));
    // A step that is far longer than the others stays apart from them.
    const auto [shorter, longer] = std::minmax(next.last_seconds, marks.back().last_seconds);
    const bool borders_a_hole = longer >= std::max(shortest_hole_seconds, least_slowness_of_a_hole * shorter);
    if (marks.back().steps % tracker.stride != 0 && !borders_a_hole) marks.pop_back();
  }
  marks.push_back(next);
  if (marks.size() < most_marks) return;
  tracker.stride = std::max<std::int64_t>(
      tracker.stride, std::bit_ceil(static_cast<std::uint32_t>(1 + 2 * next.steps / std::int64_t{most_marks})));
  std::erase_if(marks,
                [&](const StepMark& kept) { return kept.steps % tracker.stride != 0 && kept.steps != next.steps; });
}

void StepFinder::read_batch() {
  if (batch_.empty()) return;
  discover(0, batch_.size(), true);
  for (const Launch& launch : batch_) {
    for (Tracker& tracker : trackers_) {
      const bool is_anchor = launch.symbol == tracker.series.anchor && launches_before_ >= tracker.first_launch;
      if (is_anchor) mark(tracker, launch, launches_before_);
      tracker.kernel_seconds += launch.seconds;
    }
    ++launches_before_;
  }
  batch_ = std::vector<Launch>();
}

void StepFinder::limit_to(std::size_t most_launches) {
  if (batch_.size() >= most_launches) read_batch();
}

void StepFinder::interrupt() {
  read_batch();
  for (Tracker& tracker : std::exchange(trackers_, {})) finished_.push_back(std::move(tracker.series));
  const auto seconds = [](const StepSeries& series) { return series.marks.back().time - series.marks.front().time; };
  std::ranges::stable_sort(finished_, std::greater(), seconds);
  if (finished_.size() > most_series) finished_.erase(finished_.begin() + most_series, finished_.end());
}

const StepSeries* StepFinder::series_in(const TimeSpan& span) const {
  double longest_cover = 0;
  for (const StepSeries& series : finished_) longest_cover = std::max(longest_cover, cover_of(series, span));
  const auto merit = [](const StepSeries& series) { return std::pair(series.is_optimizer, series.launches); };
  const StepSeries* best = nullptr;
  for (const StepSeries& series : finished_) {
    const double cover = cover_of(series, span);
    const bool holds =
        covers_enough(series.is_optimizer, cover, longest_cover) && cover >= least_share_in_steps * span.seconds();
    if (holds && (best == nullptr || merit(series) > merit(*best))) best = &series;
  }
  return best;
}

}  // namespace gpufacts::profile
