#include "profile/process_trace.hpp"

#include "base/text.hpp"

namespace gpufacts::profile {
namespace {

using protocol::Mode;

constexpr double nanosecond = 1e-9;
/// Records may be out for as long as the GPU's queue is deep. Beyond this, another profiler has most likely got them.
constexpr double longest_lag = 30;
/// A call is told of only as it returns. Of a longer one, the start passes for the host's own work.
constexpr double longest_unseen_call = 0.5;
/// The buffer for a kernel's record is lent during its launch, whose time is known only this well.
constexpr double largest_error_of_a_calls_time = 0.1;
/// No process is stopped for longer.
constexpr double longest_silence = 7 * 86400;
constexpr std::size_t most_waiting_events = 300'000;
constexpr std::size_t most_time_entries = 60'000;
constexpr std::uint32_t most_devices = 256;
constexpr std::size_t most_launching_threads = 256;
constexpr std::size_t most_labelled_spans = 256;

/// A sample stands for the time since the one before, unless the process was stopped for longer than this.
constexpr double longest_sample_seconds = 60;
/// As the tracer looks at them.
constexpr double seconds_between_other_threads = 0.1;
/// No round number, so that it falls in step with no program.
constexpr double seconds_between_samples_without_python = 0.00317;
/// The host is taken to be launching for this long after a launch.
constexpr double launching_seconds = 0.0005;

GpuTimeline::Engine engine_of(const KernelKind& kind) {
  if (kind.kernel_class == KernelClass::communication) return GpuTimeline::Engine::communication;
  return kind.crosses_pcie() ? GpuTimeline::Engine::copy : GpuTimeline::Engine::compute;
}

HostState state_in(CallKind kind) {
  switch (kind) {
    case CallKind::launch:
    case CallKind::graph_launch: return HostState::held_back;
    case CallKind::copy: return HostState::copying;
    case CallKind::wait: return HostState::waiting;
    case CallKind::allocation: return HostState::allocating;
    default: return HostState::silent;
  }
}

double seconds_in(const TracerRecord& record, std::string_view key) {
  return static_cast<double>(std::max<std::int64_t>(record.number(key), 0)) * nanosecond;
}

}  // namespace

template <class T>
void ProcessTrace::keep(std::deque<T>& events, T event, std::size_t limit) {
  if (!job_.keeps_events) return;
  events.push_back(std::move(event));
  for (; events.size() > limit / job_.memory_share; events.pop_front()) ++identity_.events.left_out;
}

TimeSpan ProcessTrace::span_in(const TracerRecord& record) const {
  const double start = seconds_in(record, "time") - job_.start;
  return {start, start + seconds_in(record, "span")};
}

void ProcessTrace::note_activity(const TimeSpan& span) {
  const TimeSpan before = active_.value_or(span);
  active_ = {std::min(before.start, span.start), std::max(before.end, span.end)};
}

void ProcessTrace::read_calls(const TracerRecord& record) {
  const TimeSpan span = span_in(record);
  const double held = std::min(seconds_in(record, "held"), span.seconds());
  const std::int64_t thread = record.number("thread");
  const std::vector<std::int64_t> symbols = record.numbers("symbols");
  const std::int64_t first = record.number("first");
  if (symbols.empty() || first <= 0 || first > std::numeric_limits<std::int64_t>::max() / 2) return;
  const auto symbol_at = [&](std::size_t place) {
    return static_cast<std::uint32_t>(symbols[place]) % protocol::most_ids;
  };
  const double spacing = (span.seconds() - held) / static_cast<double>(std::max<std::size_t>(symbols.size() - 1, 1));
  bool launches = false;
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    const bool is_last = i + 1 == symbols.size();
    // Work is in the queue only once its call has returned.
    const double time = is_last ? span.end : span.start + spacing * static_cast<double>(i);
    calls_.add_call(first + static_cast<std::int64_t>(i), thread, symbol_at(i), time, is_last ? held : 0);
    launches |= definitions_.symbol(symbol_at(i)).launches();
  }
  calls_in_tick_ += static_cast<double>(symbols.size());
  if (launches) {
    if (last_launches_.size() == most_launching_threads) last_launches_.clear();
    last_launches_[thread] = span.end;
    note_activity(span);
    waiting_.push_back({span.start, StateEvent{.state = HostState::launching, .until = span.end}});
  }
  // A helper thread that only waits or copies holds up no launch.
  const HostState state = state_in(definitions_.symbol(symbol_at(symbols.size() - 1)).kind);
  if (held > 0 && last_launches_.contains(thread)) {
    waiting_.push_back({span.end - held, StateEvent{.state = state, .until = span.end}});
  }
}

void ProcessTrace::read_work(const TracerRecord& record) {
  const bool is_copy = record.kind() == "copy";
  const GpuWork work{.span = span_in(record),
                     .device = record.id("device", most_devices),
                     .stream = static_cast<std::uint32_t>(record.number("stream")),
                     .kind = is_copy ? Definitions::kind_of_copy(record.number("kind"))
                                     : definitions_.kind_of_kernel(record.id("name", protocol::most_ids)),
                     .shape = record.id("shape", protocol::most_ids),
                     .copied_bytes = static_cast<double>(record.number("bytes"))};
  // A step of the wall clock can put a record before the run.
  if (work.span.start < 0 || work.span.seconds() <= 0) {
    ++job_.dropped;
    has_dropped_ = true;
    return;
  }
  if (!is_copy) note_activity(work.span);
  const ContextId context = calls_.add_work(record.number("call"), work, work.span.end > timing_ended_at_);
  waiting_.push_back({work.span.start, WorkEvent{.work = work, .context = context}});
}

void ProcessTrace::read_sample(const TracerRecord& record) {
  has_python_ = true;
  const std::optional<double> cpu = record.find("cpu") ? std::optional(seconds_in(record, "cpu")) : std::nullopt;
  waiting_.push_back({span_in(record).start, SampleEvent{.stack = definitions_.stack_in(record),
                                                         .cpu_seconds = cpu,
                                                         .is_of_another_thread = record.number("other") != 0}});
}

void ProcessTrace::read_span_with_a_name(const TracerRecord& record) {
  const TracedRange range{
      .span = span_in(record), .name = valid_utf8(record.text()), .thread = record.number("thread")};
  const bool is_region = record.kind() == "region";
  keep(is_region ? identity_.events.regions : identity_.events.ranges, range, TraceEvents::most_ranges);
  if (is_region) job_.regions.add(range.name, record.number("on_gpu") != 0, range.span, region_overlaps_);
}

void ProcessTrace::read_mode(const TracerRecord& record) {
  const double time = span_in(record).start;
  told_until_ = told_until_.value_or(time);
  const Mode before = std::exchange(mode_, static_cast<Mode>(record.id("level", 3)));
  if (before == Mode::labelling && !labelled_.empty()) labelled_.back().end = std::min(labelled_.back().end, time);
  if (mode_ == Mode::labelling && labelled_.size() < most_labelled_spans) labelled_.push_back({time, never});
  const bool is_timing = mode_ != Mode::counting;
  if (is_timing == (before != Mode::counting)) return;
  timing_ended_at_ = is_timing ? never : time;
  waiting_.push_back({time, SwitchEvent{is_timing}});
}

// They tell whether the host waited, allocated or launched while the GPU idled.
void ProcessTrace::add_samples_without_python(double until) {
  constexpr double interval = seconds_between_samples_without_python;
  const double from = std::max(complete_until_, until - longest_sample_seconds);
  for (double count = std::floor(from / interval) + 1; count * interval <= until; ++count) {
    waiting_.push_back({count * interval, SampleEvent{.stack = 0, .cpu_seconds = {}, .is_of_another_thread = false}});
  }
}

void ProcessTrace::read_progress(const TracerRecord& record) {
  const double now = span_in(record).start;
  told_until_ = now - seconds_in(record, "lag");
  double complete = std::min(*told_until_, now - longest_unseen_call);
  const bool is_stuck = now - complete > longest_lag || waiting_.size() > most_waiting_events;
  if (std::exchange(has_dropped_, false) || is_stuck) {
    // The time around a hole counts as untraced.
    waiting_.push_back({complete_until_, SwitchEvent{false}});
    if (mode_ != Mode::counting) waiting_.push_back({now, SwitchEvent{true}});
  }
  advance(is_stuck ? now : complete);

  Windows::Tick tick{.time = now,
                     .calls = std::exchange(calls_in_tick_, 0),
                     .outlook = calls_.sites().outlook(),
                     .timed_seconds = 0,
                     .busy = {},
                     .is_pytorch = definitions_.framework() == Framework::pytorch};
  for (const auto& [number, device] : devices_) {
    tick.timed_seconds = std::max(tick.timed_seconds, device.timeline.traced_seconds());
    if (!device.timeline.readings().empty()) tick.busy = device.timeline.readings().back().share;
  }
  // Where records may be another profiler's, a pause would switch off that one's too.
  if (!is_stuck) windows_.advance(tick);
}

void ProcessTrace::add(const TracerRecord& record) {
  const std::string_view kind = record.kind();
  // A step of the wall clock can put a record far ahead, and all the time up to there would be tallied.
  if (told_until_ && span_in(record).end > *told_until_ + longest_silence) {
    ++job_.dropped;
    has_dropped_ = true;
    return;
  }
  if (kind == "kernel" || kind == "copy") return read_work(record);
  if (kind == "calls") return read_calls(record);
  if (kind == "sample") return read_sample(record);
  if (kind == "progress") return read_progress(record);
  if (kind == "mode") return read_mode(record);
  if (kind == "range" || kind == "region") return read_span_with_a_name(record);
  if (kind == "label") {
    calls_.add_label({.stack = definitions_.stack_in(record),
                      .operator_id = record.id("operator", protocol::most_ids),
                      .is_backward = record.number("backward") != 0},
                     record.numbers("calls"));
  } else if (kind == "process") {
    identity_.pid = record.number("pid");
    identity_.rank = record.find("rank");
    identity_.blocks_on_launches = record.number("blocking") != 0;
  } else if (kind == "device") {
    uuids_[record.id("id", most_devices)] = record.text();
  } else if (kind == "dropped") {
    job_.dropped += static_cast<std::uint32_t>(record.number("count"));
    has_dropped_ = true;
  } else if (kind == "trouble") {
    job_.troubles[static_cast<protocol::Trouble>(record.number("id"))] = valid_utf8(record.text());
  } else {
    definitions_.add(record);
  }
}

void ProcessTrace::apply(double time, const WorkEvent& event) {
  const GpuWork& work = event.work;
  auto device = devices_.find(work.device);
  if (device == devices_.end()) {
    const std::string& uuid = uuids_[work.device];
    device = devices_.emplace(work.device, Device{.uuid = uuid, .timeline = {job_.readings[uuid], time}}).first;
    device->second.timeline.switch_to(time, was_timing_);
  }
  device->second.timeline.add_work(work.span, engine_of(definitions_.kinds()[work.kind]));
  // The times of a graph that was queued as a pause began can be wrong.
  if (!was_timing_) return;
  keep(
      device->second.kernels,
      {.start = time, .seconds = work.span.seconds(), .kind = work.kind, .stream = work.stream, .stack = event.context},
      TraceEvents::most_kernels / devices_.size());
}

void ProcessTrace::apply(double, const StateEvent& event) {
  if (event.state == HostState::launching) {
    last_launch_ = std::max(last_launch_, event.until);
  } else if (event.until > hold_.until) {
    hold_ = event;
  }
}

void ProcessTrace::apply(double time, const SampleEvent& event) {
  if (event.is_of_another_thread) {
    for (auto& [number, device] : devices_) {
      device.timeline.add_other_thread(time, event.stack, seconds_between_other_threads);
    }
    return;
  }
  const double seconds =
      std::clamp(time - std::exchange(last_sample_, time).value_or(time), 0.0, longest_sample_seconds);
  const bool has_launched = time - last_launch_ <= launching_seconds;
  const HostState state = hold_.until > time ? hold_.state : has_launched ? HostState::launching : HostState::silent;
  const HostSample sample{.span = {time - seconds, time},
                          .activity = {.stack = event.stack, .state = state},
                          .cpu_seconds = event.cpu_seconds};
  for (auto& [number, device] : devices_) device.timeline.add_sample(sample);
  std::deque<TracedSample>& samples = identity_.events.samples;
  if (!samples.empty() && samples.back().stack == event.stack && samples.back().span.end >= sample.span.start) {
    samples.back().span.end = time;
  } else if (event.stack != 0) {
    keep(samples, {.span = sample.span, .stack = event.stack}, TraceEvents::most_samples);
  }
}

void ProcessTrace::apply(double time, const SwitchEvent& event) {
  was_timing_ = event.is_timing;
  for (auto& [number, device] : devices_) device.timeline.switch_to(time, was_timing_);
}

void ProcessTrace::advance(double time) {
  if (!has_python_ && active_) add_samples_without_python(time);
  std::ranges::stable_sort(waiting_, {}, &Event::time);
  const auto later = std::ranges::upper_bound(waiting_, time, {}, &Event::time);
  std::for_each(waiting_.begin(), later, [&](const Event& event) {
    std::visit([&](const auto& what) { apply(event.time, what); }, event.what);
  });
  waiting_.erase(waiting_.begin(), later);
  const bool is_a_new_second = std::floor(time) > std::floor(complete_until_);
  complete_until_ = std::max(complete_until_, time);
  const bool awaits_records = told_until_ && time <= *told_until_;
  calls_.settle(awaits_records ? std::min(time, *told_until_ - largest_error_of_a_calls_time) : time,
                job_.memory_share);
  for (auto& [number, device] : devices_) {
    device.timeline.advance(time);
    if (is_a_new_second) device.timeline.limit_to(most_time_entries / job_.memory_share / devices_.size());
  }
  settle_untraced();
}

void ProcessTrace::settle_untraced() {
  for (auto& [number, device] : devices_) device.timeline.settle_untraced();
}

void ProcessTrace::finish() {
  // Kernels that a crash has lost must not pass for idle time, so it ends with the last one that came.
  double end = told_until_.value_or(0);
  for (const Event& event : waiting_) {
    if (const auto* work = std::get_if<WorkEvent>(&event.what)) end = std::max(end, work->work.span.end);
  }
  advance(end);
  apply(end, SwitchEvent{false});
  calls_.settle(never, job_.memory_share);
  calls_.finish();
  waiting_ = std::vector<Event>();
}

}  // namespace gpufacts::profile
