#include "track/gpu_timer.hpp"

#include <algorithm>

#include "nvidia/program_cuda.hpp"
#include "os/threads.hpp"
#include "track/look_gate.hpp"

namespace gpufacts::track {
namespace {

using nvidia::ProgramEvents;

constexpr double seconds_between_anchors = 1;
/// Far more than the driver lets a program queue.
constexpr std::size_t most_unplaced_marks = 16'384;
constexpr std::size_t most_contexts = 8;
/// Looking for the driver's library takes far longer than a region, and starting CUDA far longer than this.
constexpr double seconds_between_looks_for_cuda = 0.002;
constexpr std::chrono::milliseconds time_between_polls{2};

Missing hidden_by_a_capture() { return {Reason::no_data, "a graph's capture hid the side streams from it"}; }

Missing may_be_a_launch() {
  return UnseenWork::reason("it was as brief as a launch, and the program has streams that the tracker does not know");
}

Missing too_many_waiting() { return {Reason::no_data, "too many regions were waiting for the GPU to reach them"}; }

std::optional<UnseenWork::Sight> sight_of(const StreamEdges& starts, const StreamEdges& ends) {
  UnseenWork::Sight sight;
  for (const StreamEdges* edges : {&starts, &ends}) {
    for (const StreamEdge& edge : *edges) {
      if (!edge.time) return std::nullopt;
      if (edge.was_busy) sight.busy_until = std::max(sight.busy_until, *edge.time);
    }
  }
  if (has_queued_work(starts, ends)) sight.newest_busy_stream = std::ranges::max(ends, {}, &StreamEdge::number).number;
  return sight;
}

}  // namespace

std::shared_ptr<GpuTimer::Context> GpuTimer::find_context() {
  if (ordinal_ < 0) {
    const double now = steady_seconds();
    if (now < next_look_for_cuda_) return nullptr;
    const Reading<int> ordinal = nvidia::cuda_ordinal_of(uuid_);
    if (!ordinal && !ordinal.is(Reason::no_data) && timing_ == Timing::gpu) {
      throw Error(ErrorCode::bad_input, "regions cannot be timed on this GPU: " + ordinal.missing().detail);
    }
    if (!ordinal) {
      next_look_for_cuda_ = now + seconds_between_looks_for_cuda;
      return nullptr;
    }
    ordinal_ = *ordinal;
  }
  const std::optional<ProgramEvents::Context> found = ProgramEvents::context_on(ordinal_);
  if (!found) return nullptr;
  const std::lock_guard lock(mutex_);
  for (const auto& context : contexts_) {
    if (context->events.context() == *found) return context;
  }
  if (contexts_.size() == most_contexts) contexts_.pop_front();
  return contexts_.emplace_back(std::make_shared<Context>(*found));
}

void GpuTimer::add_stream(CUstream_st* stream, SideStreams::Use use) {
  if (stream == nullptr) {
    knows_all_streams_ = true;
    return ledger_.note_that_no_work_is_unseen();
  }
  next_look_for_cuda_ = 0;
  const std::shared_ptr<Context> context = find_context();
  if (!context) throw Error(ErrorCode::bad_input, "the stream is not of the tracker's GPU");
  context->side_streams.add(stream, use, ProgramEvents::Access(context->events));
}

void GpuTimer::remove_stream(CUstream_st* stream) {
  std::unique_lock lock(mutex_);
  const std::deque<std::shared_ptr<Context>> contexts = contexts_;
  lock.unlock();
  for (const std::shared_ptr<Context>& context : contexts) {
    const std::unique_lock no_looks = LookGate::of_this_process().hold_up_looks();
    ProgramEvents::Access access(context->events);
    const std::optional<SideStreams::Side> side = context->side_streams.remove(stream, access);
    std::shared_ptr<Mark> mark = side ? mark_side_stream(context, access, *side) : nullptr;
    if (!mark) continue;
    const std::lock_guard while_adding(mutex_);
    last_marks_.push_back({.removed_at = steady_seconds(), .mark = std::move(mark)});
    // A program may go on removing streams long after its last region.
    record_passed();
  }
}

std::shared_ptr<GpuTimer::Mark> GpuTimer::record_event(const std::shared_ptr<Context>& context,
                                                       ProgramEvents::Access& access, StreamEdge edge, bool is_anchor) {
  auto mark = std::make_shared<Mark>(Mark{.edge = std::move(edge), .context = context});
  if (const std::lock_guard lock(mutex_); unplaced_.size() >= most_unplaced_marks) {
    if (mark->edge.was_busy) mark->edge.time = too_many_waiting();
    return mark;
  }
  mark->bounds = {.gpu_time = 0, .earliest = steady_seconds(), .latest = never, .is_anchor = is_anchor};
  const Reading<nvidia::EventHandle> event = [&] {
    if (is_anchor) return access.record_at_once();
    return mark->edge.is_whole_context ? access.record_for_context() : access.record(mark->edge.stream);
  }();
  if (!event) {
    // An idle stream is at the edge now, and the event would only have been more exact.
    if (mark->edge.was_busy) mark->edge.time = event.missing();
    return mark;
  }
  mark->event = *event;
  const std::lock_guard lock(mutex_);
  return unplaced_.emplace_back(std::move(mark));
}

std::shared_ptr<GpuTimer::Mark> GpuTimer::mark_own_stream(const std::shared_ptr<Context>& context,
                                                          ProgramEvents::Access& access, StreamEdge edge,
                                                          bool is_start) {
  const Reading<bool> is_busy = access.is_busy(edge.stream);
  edge.was_busy = is_busy != false;
  edge.time = is_busy.map([](bool) { return steady_seconds(); });
  const bool needs_event = edge.time && (edge.was_busy || is_start);
  if (!needs_event) return std::make_shared<Mark>(Mark{.edge = edge, .context = context});
  // On the default stream, our own event would pass for the program's work when the region ends.
  const bool is_anchor = !edge.was_busy && edge.stream == nullptr;
  return record_event(context, access, edge, is_anchor);
}

std::shared_ptr<GpuTimer::Mark> GpuTimer::mark_side_stream(const std::shared_ptr<Context>& context,
                                                           ProgramEvents::Access& access, SideStreams::Side side) {
  if (!access.has_work(side.stream)) return nullptr;
  return record_event(context, access, {.stream = side.stream, .number = side.number, .was_busy = true}, false);
}

std::optional<GpuTimer::Marks> GpuTimer::mark_side_streams(const std::shared_ptr<Context>& context,
                                                           ProgramEvents::Access& access, bool with_dormant) {
  SideStreams& sides = context->side_streams;
  Marks marks;
  if (sides.count() == 0) return marks;
  const std::shared_lock look = LookGate::of_this_process().try_to_look();
  if (!look) return std::nullopt;
  for (const SideStreams::Side side : sides.to_look_at(with_dormant)) {
    std::shared_ptr<Mark> mark = mark_side_stream(context, access, side);
    if (!mark) continue;
    sides.note_work_on(side.stream);
    marks.push_back(std::move(mark));
  }
  return marks;
}

std::shared_ptr<GpuTimer::Mark> GpuTimer::mark_whole_context(const std::shared_ptr<Context>& context,
                                                             ProgramEvents::Access& access) {
  const std::optional<bool> has_work = access.context_has_work();
  if (!has_work) return nullptr;
  const StreamEdge edge{.was_busy = *has_work, .is_whole_context = true, .time = steady_seconds()};
  return *has_work ? record_event(context, access, edge, false)
                   : std::make_shared<Mark>(Mark{.edge = edge, .context = context});
}

GpuTimer::Marks GpuTimer::mark(CUstream_st* stream, const Marks* starts) {
  const std::shared_ptr<Context> context = find_context();
  if (!context) return {};
  const bool is_start = starts == nullptr;
  // A region without starts has made the context, so all of its work is that region's.
  const bool looks_at_all = stream == nullptr && !knows_all_streams_ &&
                            (is_start || starts->empty() || starts->back()->edge.is_whole_context);
  std::unique_lock lock(mutex_);
  // At an end, the whole context would show an anchor as the region's work.
  const bool needs_anchor = steady_seconds() >= context->next_anchor && (is_start || !looks_at_all);
  if (needs_anchor) context->next_anchor = steady_seconds() + seconds_between_anchors;
  lock.unlock();

  const bool is_of_other_threads = stream == nullptr && !nvidia::thread_has_context();
  ProgramEvents::Access access(context->events);
  // Both edges look at the same side streams, or a stream's earlier work would pass for the region's.
  const bool has_all_sides = stream != nullptr || (is_start ? context->side_streams.take_turn_for_all(steady_seconds())
                                                            : starts->empty() || starts->front()->has_all_sides);
  // Those looks take time, so they lie outside the region's own marks.
  std::optional<Marks> sides = Marks();
  if (stream == nullptr && is_start) sides = mark_side_streams(context, access, has_all_sides);
  // The context's events enclose the region's own, so that they never lie between those.
  std::shared_ptr<Mark> whole;
  if (looks_at_all && is_start) whole = mark_whole_context(context, access);
  if (needs_anchor) record_event(context, access, {}, true);
  const std::shared_ptr<Mark> own =
      mark_own_stream(context, access, {.stream = stream, .is_of_other_threads = is_of_other_threads}, is_start);
  own->has_all_sides = has_all_sides;
  if (stream == nullptr && !is_start) {
    const bool was_paused = !starts->empty() && starts->front()->is_paused;
    sides = was_paused ? std::nullopt : mark_side_streams(context, access, has_all_sides);
  }
  own->is_paused = !sides;
  Marks marks = std::move(sides).value_or(Marks());
  marks.insert(marks.begin(), own);
  if (looks_at_all && !is_start) whole = mark_whole_context(context, access);
  if (whole) marks.push_back(std::move(whole));
  if (is_start && !knows_all_streams_) note_start(marks);
  return marks;
}

void GpuTimer::note_start(const Marks& starts) {
  Mark& own = *starts[0];
  Context& context = *own.context;
  own.newest_stream = context.side_streams.last_number();
  if (std::ranges::any_of(starts, [](const std::shared_ptr<Mark>& mark) { return mark->edge.was_busy; })) {
    own.idle_at = context.idle_at;
  } else if (own.edge.stream == nullptr) {
    context.idle_at = steady_seconds();
  }
}

bool GpuTimer::try_to_place(Mark& mark, ProgramEvents::Access& access) {
  Context& context = *mark.context;
  const double before = steady_seconds();
  const Reading<bool> has_passed = access.has_passed(mark.event);
  if (has_passed == false) {
    mark.bounds.earliest = before;
    return false;
  }
  mark.bounds.latest = steady_seconds();
  const nvidia::EventHandle event = std::exchange(mark.event, nullptr);
  const Reading<double> since_last = has_passed.map([&](bool) -> Reading<double> {
    return context.last_event != nullptr ? ProgramEvents::Access::seconds_between(context.last_event, event) : 0;
  });
  if (!since_last) {
    mark.edge.time = since_last.missing();
    access.give_back(event);
    return true;
  }
  if (context.last_event != nullptr) access.give_back(context.last_event);
  context.last_event = event;
  mark.edge.gpu_time = mark.bounds.gpu_time = context.last_gpu_time += *since_last;
  mark.edge.context = &context;
  mark.edge.time = context.clock.place(mark.bounds);
  return true;
}

void GpuTimer::place_marks() {
  // For each stream, the first mark that it has not passed. Its later ones need no asking.
  std::vector<const Mark*> unpassed;
  const Context* accessed = nullptr;
  std::optional<ProgramEvents::Access> access;
  for (const std::shared_ptr<Mark>& mark : unplaced_) {
    const auto blocks_it = [&](const Mark* other) {
      return other->context == mark->context && other->edge.is_of_the_stream_of(mark->edge) &&
             other->bounds.is_anchor == mark->bounds.is_anchor;
    };
    if (std::ranges::any_of(unpassed, blocks_it)) continue;
    if (std::exchange(accessed, mark->context.get()) != mark->context.get()) access.emplace(mark->context->events);
    if (!try_to_place(*mark, *access)) unpassed.push_back(mark.get());
  }
  // It must not outlive its context, which the last mark may hold.
  access.reset();
  std::erase_if(unplaced_, [](const std::shared_ptr<Mark>& mark) { return mark->event == nullptr; });
  std::erase_if(last_marks_, [](const LastMark& last) { return last.mark->event == nullptr; });
}

void GpuTimer::add_removed_streams(Marks& ends, double start) {
  if (ends.empty() || ends[0]->is_paused || last_marks_.empty()) return;
  // Like any other side stream, one counts only if it still has work.
  place_marks();
  for (const LastMark& last : last_marks_) {
    if (last.removed_at >= start) ends.insert(ends.begin() + 1, last.mark);
  }
}

bool GpuTimer::may_have_used_unknown_streams(const Marks& ends) const {
  if (ends.empty() || ends[0]->edge.stream != nullptr || ends.back()->edge.is_whole_context) return false;
  if (ends[0]->is_paused) return !ends[0]->edge.is_of_other_threads;
  if (knows_all_streams_) return false;
  if (!ends[0]->has_all_sides) return true;
  Context& context = *ends[0]->context;
  return ProgramEvents::Access(context.events).has_more_streams_than(context.side_streams.count());
}

bool GpuTimer::try_to_record(const Waiting& waiting) {
  const auto is_placed = [](const std::shared_ptr<Mark>& mark) { return mark->event == nullptr; };
  const auto edges_of = [](const Marks& marks, double host_time) {
    StreamEdges edges;
    for (const std::shared_ptr<Mark>& mark : marks) edges.push_back(mark->edge);
    // Without a context no work is queued, so the host's time is the GPU's.
    if (edges.empty()) edges.push_back({.time = host_time});
    return edges;
  };
  EndedRegion region = waiting.region;
  const bool has_failed = !waiting.ends.empty() && is_placed(waiting.ends[0]) && !waiting.ends[0]->edge.time;
  std::optional<Reading<Peak>> peak = Reading<Peak>();
  if (!has_failed) {
    if (!std::ranges::all_of(waiting.ends, is_placed) || !std::ranges::all_of(waiting.starts, is_placed)) return false;
    if (region.work.flops > 0) peak = peaks_(region.work.precision);
    if (!peak) return false;
  }
  region.is_timed_on_gpu = true;
  const StreamEdges starts = edges_of(waiting.starts, region.start);
  const StreamEdges ends = edges_of(waiting.ends, region.end);
  Reading<EndedRegion> timed = times_.of(region, starts, ends, *peak);
  const bool has_work = has_queued_work(starts, ends);
  const bool is_brief = timed && timed->seconds() < UnseenWork::longest_bare_launch_seconds && !region.has_slept;
  std::optional<UnseenWork::Sight> sight = sight_of(starts, ends);
  if (sight && !waiting.starts.empty()) {
    sight->idle_at = waiting.starts[0]->idle_at;
    sight->newest_stream = waiting.starts[0]->newest_stream;
  }
  if (sight && timed && has_work)
    sight->queued_seconds = std::min(timed->seconds(), std::max(0.0, sight->busy_until - region.end));
  const bool may_show_a_part = region.work.flops > 0 && sight;
  region.may_hide_work = (!has_work || is_brief || may_show_a_part) && may_have_used_unknown_streams(waiting.ends);
  if (!knows_all_streams_) ledger_.note_region(region, sight);
  if (timed && region.may_hide_work && !has_work && !region.has_slept) {
    // A capture is soon over, so doubting every region in it costs little.
    if (waiting.ends[0]->is_paused) {
      timed = hidden_by_a_capture();
    } else if (is_brief) {
      timed = may_be_a_launch();
    }
  }
  if (timed) {
    EndedRegion with_times = *timed;
    with_times.may_hide_work = region.may_hide_work;
    ledger_.record(with_times);
  } else {
    ledger_.count_untimed(region.account, timed.missing());
  }
  return true;
}

void GpuTimer::record_passed() {
  place_marks();
  std::erase_if(waiting_, [&](const Waiting& waiting) { return try_to_record(waiting); });
  if (waiting_.empty()) return ledger_.expect_late_regions(std::nullopt);
  const Waiting& oldest = waiting_.front();
  ledger_.expect_late_regions(std::min(oldest.region.start, oldest.starts.empty() ? never : oldest.starts[0]->idle_at));
}

void GpuTimer::mark_end(EndedRegion region, CUstream_st* stream, Marks starts) {
  Marks ends = mark(stream, &starts);
  if (starts.empty() && ends.empty()) return ledger_.record(region);
  const std::lock_guard lock(mutex_);
  if (stream == nullptr) add_removed_streams(ends, region.start);
  if (waiting_.size() >= most_unplaced_marks) {
    ledger_.count_untimed(region.account, too_many_waiting());
  } else {
    waiting_.push_back({.region = region, .starts = std::move(starts), .ends = std::move(ends), .number = ++added_});
  }
  record_passed();
  if (!waiting_.empty() && !knows_all_streams_) ledger_.expect_region(waiting_.back().region);
}

void GpuTimer::look_at_streams() {
  const double now = steady_seconds();
  mark_end({.account = Ledger::no_account, .start = now, .end = now}, nullptr, mark_start(nullptr));
}

void GpuTimer::poll() {
  const std::lock_guard lock(mutex_);
  record_passed();
}

std::size_t GpuTimer::wait_for(std::size_t account, Deadline deadline) {
  std::unique_lock lock(mutex_);
  const auto is_awaited = [account, last = added_](const Waiting& waiting) {
    return waiting.region.account == account && waiting.number <= last;
  };
  while (true) {
    record_passed();
    const auto left = static_cast<std::size_t>(std::ranges::count_if(waiting_, is_awaited));
    if (left == 0 || Deadline::clock::now() >= deadline) return left;
    lock.unlock();
    pause_for(time_between_polls);
    lock.lock();
  }
}

}  // namespace gpufacts::track
