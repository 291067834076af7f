#include "track/region_times.hpp"

#include <algorithm>

namespace gpufacts::track {
namespace {

/// Two events in a row lie 1.2 µs apart on an H200, and 2.9 µs with an empty kernel between them.
constexpr double longest_empty_seconds = 2e-6;
/// At times they lie twice as far apart, which must not cost a block that launches nothing its time.
constexpr double longest_negligible_seconds = 10e-6;
/// An event for the whole context also waits for our other events, on other streams. That takes about 10 µs.
constexpr double most_lag_of_the_context = 50e-6;
/// Up to this length a region keeps the GPU's own measure of it, which the small steps of the clocks' offset would
/// blur.
constexpr double longest_exact_seconds = 10;
/// A block that sleeps, and leaves less than this share of its length queued, has loaded data and copies it.
constexpr double most_copy_share = 0.25;

struct Span {
  double start;
  double end;

  [[nodiscard]] double seconds() const { return end - start; }
};

Span span_between(const StreamEdge& start, const StreamEdge& end) {
  double seconds = *end.time - *start.time;
  if (start.gpu_time && end.gpu_time && start.context == end.context && seconds < longest_exact_seconds) {
    seconds = *end.gpu_time - *start.gpu_time;
  }
  return {*start.time, *start.time + std::max(0.0, seconds)};
}

/// Of the work that the region left queued, on the stream where that took longest.
std::optional<Span> span_of_queued_work(const StreamEdges& starts, const StreamEdges& ends, double least_seconds) {
  std::optional<Span> longest;
  double longest_seconds = least_seconds;
  for (const StreamEdge& end : ends) {
    if (!end.was_busy || !end.time) continue;
    // A side stream's work begins no sooner than the region does.
    const auto own_start = std::ranges::find_if(
        starts, [&](const StreamEdge& start) { return start.is_of_the_stream_of(end) && start.was_busy; });
    const bool has_own_start = own_start != starts.end() && own_start->time && *own_start->time >= *starts[0].time;
    const Span span = span_between(has_own_start ? *own_start : starts[0], end);
    const double sure_seconds = span.seconds() - (end.is_whole_context ? most_lag_of_the_context : 0);
    if (sure_seconds <= longest_seconds) continue;
    longest = span;
    longest_seconds = sure_seconds;
  }
  return longest;
}

}  // namespace

bool has_queued_work(const StreamEdges& starts, const StreamEdges& ends) {
  return starts[0].time && span_of_queued_work(starts, ends, longest_negligible_seconds);
}

RegionTimes::Past& RegionTimes::past_of(const EndedRegion& region) {
  if (!pasts_.contains(region.account) && pasts_.size() >= Ledger::most_names) {
    std::erase_if(pasts_, [&](const auto& past) { return past.second.work.end < region.start; });
  }
  return pasts_[region.account];
}

void RegionTimes::leave_out_earlier_work(EndedRegion& region, const StreamEdge& start) {
  if (!start.was_busy) return;
  const Past& past = past_of(region);
  // Not the copy of an earlier batch, which runs at some time while this one loads.
  const bool waits_for_own_work =
      past.work.start <= region.start ||
      (past.work.end < region.end && past.work.end - past.work.start > most_copy_share * region.seconds());
  double own_start = region.start;
  if (past.launches && !region.has_slept) {
    own_start = *start.time;
  } else if (waits_for_own_work) {
    own_start = std::min(past.work.end, *start.time);
  }
  region.start = std::clamp(own_start, region.start, region.end);
}

Reading<EndedRegion> RegionTimes::of(EndedRegion region, const StreamEdges& starts, const StreamEdges& ends,
                                     const Reading<Peak>& peak) {
  const StreamEdge& start = starts[0];
  const StreamEdge& end = ends[0];
  const bool lasts_as_its_block = timing_ == Timing::automatic && region.work.flops == 0;
  const bool is_beside_other_work = region.has_slept && end.is_of_other_threads && ends.size() == 1;
  if (lasts_as_its_block && is_beside_other_work) return region;
  if (!end.time) return end.time.missing();
  const bool has_left_work = std::ranges::any_of(ends, &StreamEdge::was_busy);
  if (!start.time) return lasts_as_its_block && !has_left_work ? Reading(region) : start.time.missing();

  const double least_seconds = lasts_as_its_block ? longest_negligible_seconds : longest_empty_seconds;
  if (const std::optional<Span> span = span_of_queued_work(starts, ends, least_seconds)) {
    EndedRegion work = region;
    work.start = span->start;
    work.end = span->end;
    const double seconds_left = span->end - std::max(span->start, region.end);
    const bool is_loading = lasts_as_its_block && region.has_slept && seconds_left < most_copy_share * region.seconds();
    Past& past = past_of(region);
    past.launches = !region.has_slept && work.seconds() > region.seconds();
    if (is_loading) {
      // A copy that waits behind other work is no part of the block.
      if (span->start <= region.end) region.end = std::max(region.end, span->end);
      leave_out_earlier_work(region, start);
    }
    past.work.add(work);
    return is_loading ? region : work;
  }
  // Its last kernel may have ended between the block's end and our look at the stream.
  if (!end.was_busy) region.end = *end.time;
  if (lasts_as_its_block) {
    if (!has_left_work) leave_out_earlier_work(region, start);
    return region;
  }
  if (start.was_busy) region.start = *start.time;
  region.end = std::max(region.start, region.end);
  if (peak && !region.has_failed && region.work.flops > peak->highest * region.seconds()) {
    return Missing{
        Reason::implausible,
        "its stream had no kernel left, and it was too short for its FLOPs; pass the stream that its kernels run on, "
        "or check the FLOPs and their precision"};
  }
  return region;
}

}  // namespace gpufacts::track
