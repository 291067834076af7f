#include "analysis/working_span.hpp"

#include <algorithm>

#include "base/statistics.hpp"
#include "catalog/links.hpp"

namespace gpufacts {
namespace {

/// An interval that is less busy than this has only housekeeping in it.
constexpr double idle_share = 0.05;
// Work is at least so long, or in a very short run such a share of it.
constexpr double least_work_seconds = 0.05;
constexpr double least_work_share = 0.02;
// The span leaves out these shares of the work: loading a model at its start, and fetching results at its end.
constexpr double leading_share = 0.03;
constexpr double trailing_share = 0.01;
/// The driver's utilisation lingers this long after the program before has ended.
constexpr double lingering_seconds = 1.1;
/// A link that carries this share of its rate in theory is full.
constexpr double usable_link_share = 0.8;
/// Less load than this on the link is launches and small results, not copies.
constexpr double least_copy_load = 0.1;
/// An interval that is so many times the usual one ended with a late sample. Its mean blurs work and gaps.
constexpr double late_interval_factor = 3;

/// The time in which it is known whether the GPU worked.
double measured_seconds(const Interval& interval) {
  const double seconds = std::max(interval.sums["activity.graphics"].seconds, interval.sums["utilization.gpu"].seconds);
  return std::min(seconds, interval.seconds());
}

double traffic_in(const Interval& interval) {
  return std::max(interval.mean("pcie.rx").value_or(0), interval.mean("pcie.tx").value_or(0));
}

double link_load_in(const Interval& interval, double link_rate) {
  return link_rate > 0 ? std::min(1.0, traffic_in(interval) / (usable_link_share * link_rate)) : 0;
}

// The driver's utilisation counts copies as well as kernels, and GPM only kernels.
double kernels_in(const Interval& interval) {
  const Integral& graphics = interval.sums["activity.graphics"];
  const bool gpm_covers_it = graphics.seconds > 0 && graphics.coverage_of(measured_seconds(interval)) >= least_coverage;
  return (gpm_covers_it ? *graphics.mean() : interval.mean("utilization.gpu").value_or(0)) / 100;
}

double busy_in(const Interval& interval, double link_rate) {
  const double utilization = interval.mean("utilization.gpu").value_or(0) / 100;
  const double kernels = kernels_in(interval);
  const double copies = link_load_in(interval, link_rate);
  return copies > least_copy_load ? std::max({kernels, copies, utilization}) : kernels;
}

double usual_interval_seconds(const Recording& recording) {
  std::vector<double> lengths(recording.intervals.size());
  std::ranges::transform(recording.intervals, lengths.begin(), &Interval::seconds);
  return median(std::move(lengths)).value_or(0);
}

}  // namespace

std::optional<double> kernel_share(const Interval& interval) {
  if (measured_seconds(interval) < least_coverage * interval.seconds()) return std::nullopt;
  return std::min(1.0, kernels_in(interval));
}

WorkingSpan::WorkingSpan(const Recording& recording, double earliest_start)
    : recording_(recording),
      link_rate_(catalog::best_pcie_rate(recording.gpu).value_or(0)),
      longest_timely_interval_(late_interval_factor * usual_interval_seconds(recording)) {
  const std::size_t first = lingering_intervals();
  const double all_work = busy_seconds_from(first);
  double work_so_far = 0;
  for (std::size_t i = 0; i < recording.intervals.size(); ++i) {
    const Interval& interval = recording.intervals[i];
    const double measured = measured_seconds(interval);
    const double work = i < first ? 0 : busy_in(interval, link_rate_) * measured;
    const bool is_after = work_so_far >= (1 - trailing_share) * all_work;
    work_so_far += work;
    const bool is_before = work_so_far <= leading_share * all_work || interval.start < earliest_start;
    if (is_before) measured_before_ += measured;
    if (is_before || is_after) {
      unmeasured_outside_ += interval.seconds() - measured;
      continue;
    }
    if (span_.end == 0) span_.start = interval.start;
    span_.absorb(interval);
    measured_inside_ += measured;
    busy_ += work;
    if (is_fully_idle(i)) {
      idle_in_long_gaps_ += measured - work;
    } else if (!may_touch_a_long_gap(i)) {
      idle_in_short_gaps_ += measured - work;
    }
  }
  const double least_work = std::min(least_work_seconds, least_work_share * recording.whole().seconds());
  has_work_ = all_work >= least_work && measured_inside_ > 0;
  if (!has_work_) return;
  busy_ /= measured_inside_;
}

bool WorkingSpan::is_fully_idle(std::size_t index) const {
  const Interval& interval = recording_.intervals[index];
  return measured_seconds(interval) > 0 && busy_in(interval, link_rate_) < fully_idle_share;
}

// A gap begins and ends between samples, so the intervals beside it are partly idle without any short gap.
bool WorkingSpan::may_touch_a_long_gap(std::size_t index) const {
  const std::size_t last = std::min(index + 1, recording_.intervals.size() - 1);
  for (std::size_t i = index > 0 ? index - 1 : 0; i <= last; ++i) {
    if (is_fully_idle(i) || recording_.intervals[i].seconds() > longest_timely_interval_) return true;
  }
  return false;
}

std::size_t WorkingSpan::lingering_intervals() const {
  const std::vector<Interval>& intervals = recording_.intervals;
  const auto pause = std::find_if(intervals.begin(), intervals.end(), [&](const Interval& interval) {
    return measured_seconds(interval) > 0 && busy_in(interval, link_rate_) < idle_share;
  });
  // GPM does not linger.
  if (pause == intervals.end() || pause->start > lingering_seconds || pause->mean("activity.graphics")) return 0;
  const auto count = static_cast<std::size_t>(pause - intervals.begin());
  const bool most_work_follows = busy_seconds_from(count) > busy_seconds_from(0) / 2;
  return most_work_follows ? count : 0;
}

double WorkingSpan::busy_seconds_from(std::size_t first) const {
  double seconds = 0;
  for (std::size_t i = first; i < recording_.intervals.size(); ++i) {
    seconds += busy_in(recording_.intervals[i], link_rate_) * measured_seconds(recording_.intervals[i]);
  }
  return seconds;
}

bool WorkingSpan::was_idle() const {
  const double seconds = recording_.whole().seconds();
  return !has_work_ && seconds > 0 && unmeasured_outside_ <= (1 - whole_coverage) * seconds;
}

double WorkingSpan::busy_coverage() const { return coverage({.seconds = measured_inside_}); }

double WorkingSpan::coverage(const Integral& sum) const {
  return sum.coverage_of(span_.seconds() + unmeasured_outside_);
}

std::optional<double> WorkingSpan::mean(const Integral& sum) const {
  return coverage(sum) >= least_coverage ? sum.mean() : std::nullopt;
}

std::optional<double> WorkingSpan::share(GpuKey key) const {
  const std::optional<double> percent = mean(key);
  return percent ? std::optional(*percent / 100) : std::nullopt;
}

double WorkingSpan::traffic() const { return mean("pcie.rx") ? traffic_in(span_) : 0; }

double WorkingSpan::link_load() const { return mean("pcie.rx") ? link_load_in(span_, link_rate_) : 0; }

double WorkingSpan::copying() const {
  const std::optional<double> kernels = share("activity.graphics");
  const std::optional<double> kernels_and_copies = share("utilization.gpu");
  if (link_load() <= least_copy_load || !kernels || !kernels_and_copies) return link_load();
  return std::max(link_load(), *kernels_and_copies - *kernels);
}

}  // namespace gpufacts
