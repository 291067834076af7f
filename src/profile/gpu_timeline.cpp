#include "profile/gpu_timeline.hpp"

namespace gpufacts::profile {
namespace {

/// Readings that are less busy than this show a stall. A stream of the tiniest kernels still reads a few percent.
constexpr double stalled_share = 0.005;
/// About how far the GPU's readings trail its work.
constexpr double reading_lag = 0.05;
/// Untraced time that no reading has covered after this long stays unmeasured.
constexpr double longest_wait_for_readings = 10;
/// So that no piece of time spans many slices.
constexpr double longest_piece = 0.05;

}  // namespace

bool GpuTimeline::is_running(Engine engine, double time) const {
  return running_until_.at(static_cast<std::size_t>(engine)) > time;
}

void GpuTimeline::tally(const TimeSpan& span) {
  if (!is_traced_) {
    const bool joins =
        !untraced_.empty() && untraced_.back().end == span.start && span.end - untraced_.back().start <= longest_piece;
    if (joins) untraced_.back().end = span.end;
    if (!joins) untraced_.push_back(span);
    return;
  }
  Times& times = tally_.at(span.start).exact;
  times.traced += span.seconds();
  traced_seconds_ += span.seconds();
  if (is_running(Engine::compute, span.start)) return;
  if (is_running(Engine::communication, span.start)) {
    times.only_communicating += span.seconds();
  } else if (is_running(Engine::copy, span.start)) {
    times.only_copying += span.seconds();
  } else {
    gap_seconds_ += span.seconds();
    unsettled_gap_seconds_ += span.seconds();
  }
}

void GpuTimeline::advance(double time) {
  while (now_ < time) {
    double next = std::min(time, now_ + longest_piece);
    for (const double change : running_until_) {
      if (change > now_) next = std::min(next, change);
    }
    tally({now_, next});
    now_ = next;
    if (gap_seconds_ >= shortest_stall) settle_gap();
  }
}

void GpuTimeline::settle_gap() {
  if (unsettled_gap_seconds_ == 0 && samples_in_gap_.empty()) return;
  const GapLength length = gap_seconds_ <= longest_brief_gap ? brief : gap_seconds_ < shortest_stall ? medium : stall;
  while (unsettled_gap_seconds_ > 0) {
    const double piece = std::min(unsettled_gap_seconds_, longest_piece);
    tally_.at(now_ - unsettled_gap_seconds_).exact.idle.at(length) += piece;
    unsettled_gap_seconds_ -= piece;
  }
  for (const HostSample& sample : samples_in_gap_) {
    tally_.at(sample.span.end).sampled[sample.activity].idle.at(length) += sample.span.seconds();
  }
  samples_in_gap_.clear();
}

void GpuTimeline::add_work(const TimeSpan& span, Engine engine) {
  advance(span.start);
  settle_gap();
  gap_seconds_ = 0;
  // Copies between GPUs are recorded in a pause too, so they do not show that it is over.
  is_traced_ = is_on_ && (is_traced_ || engine != Engine::communication);
  if (!is_traced_) return;
  double& until = running_until_.at(static_cast<std::size_t>(engine));
  until = std::max(until, span.end);
}

void GpuTimeline::add_sample(const HostSample& sample) {
  const double time = sample.span.end;
  advance(time);
  // A sample that comes late, as after a stop of the process, stands for several slices.
  const auto add_pieces = [&](auto& samples) {
    for (double start = sample.span.start; start < time; start += longest_piece) {
      samples.push_back({.span = {start, std::min(time, start + longest_piece)}, .activity = sample.activity});
    }
  };
  Times& times = tally_.at(time).sampled[sample.activity];
  if (sample.cpu_seconds) {
    times.cpu += *sample.cpu_seconds;
    times.cpu_known += sample.span.seconds();
  }
  if (!is_traced_) return add_pieces(untraced_samples_);
  times.traced += sample.span.seconds();
  if (is_running(Engine::compute, time) || is_running(Engine::communication, time)) return;
  if (!is_running(Engine::copy, time)) return add_pieces(samples_in_gap_);
  times.only_copying += sample.span.seconds();
}

void GpuTimeline::switch_to(double time, bool is_on) {
  advance(time);
  settle_gap();
  gap_seconds_ = 0;
  is_on_ = is_on;
  is_traced_ &= is_on;
}

std::optional<Times> GpuTimeline::untraced_times(const TimeSpan& span) const {
  const double from = span.start + reading_lag;
  const double to = span.end + reading_lag;
  if (readings_.empty() || readings_.back().span.end < to) return std::nullopt;
  Times times;
  auto reading = std::ranges::partition_point(readings_, [&](const BusyReading& one) { return one.span.end <= from; });
  for (; reading != readings_.end() && reading->span.start < to; ++reading) {
    const double seconds = reading->span.overlap_with(from, to);
    const bool is_stalled = reading->share < stalled_share;
    (is_stalled ? times.untraced_stalled : times.untraced_working) += seconds;
    if (!is_stalled) times.idle_while_working += seconds * (1 - reading->share);
  }
  return times;
}

void GpuTimeline::settle_untraced() {
  const auto times_if_due = [&](const TimeSpan& span) {
    const std::optional<Times> times = untraced_times(span);
    return times || now_ - span.end < longest_wait_for_readings ? times : Times{};
  };
  for (; !untraced_.empty(); untraced_.pop_front()) {
    const std::optional<Times> times = times_if_due(untraced_.front());
    if (!times) break;
    tally_.at(untraced_.front().start).exact.add(*times);
  }
  for (; !untraced_samples_.empty(); untraced_samples_.pop_front()) {
    const HostSample& sample = untraced_samples_.front();
    const std::optional<Times> times = times_if_due(sample.span);
    if (!times) break;
    tally_.at(sample.span.end).sampled[sample.activity].add(*times);
  }
}

}  // namespace gpufacts::profile
