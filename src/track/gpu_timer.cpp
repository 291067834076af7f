#include "track/gpu_timer.hpp"

#include <algorithm>
#include <thread>

#include "nvidia/program_cuda.hpp"

namespace gpufacts::track {
namespace {

using nvidia::ProgramEvents;

constexpr double seconds_between_anchors = 1;
/// Far more than the driver lets a program queue.
constexpr std::size_t most_unplaced_edges = 16'384;
constexpr std::size_t most_contexts = 8;
/// Up to this length a region keeps the GPU's own measure of it, which the offset's small steps would blur.
constexpr double longest_exact_seconds = 10;
constexpr std::chrono::milliseconds time_between_polls{2};

}  // namespace

std::shared_ptr<GpuTimer::Context> GpuTimer::find_context() {
  if (ordinal_ < 0) {
    const Reading<int> ordinal = nvidia::cuda_ordinal_of(uuid_);
    if (ordinal.is(Reason::no_data)) return nullptr;
    if (!ordinal) throw Error(ErrorCode::bad_input, "regions cannot be timed on this GPU: " + ordinal.missing().detail);
    ordinal_ = *ordinal;
  }
  const std::optional<ProgramEvents::Context> found = ProgramEvents::context_on(ordinal_);
  if (!found) return nullptr;
  const std::lock_guard lock(mutex_);
  for (const auto& context : contexts_) {
    if (context->events.context_id() == found->id) return context;
  }
  if (contexts_.size() == most_contexts) contexts_.pop_front();
  return contexts_.emplace_back(std::make_shared<Context>(*found));
}

std::shared_ptr<GpuTimer::Edge> GpuTimer::mark(CUstream_st* stream) {
  const std::shared_ptr<Context> context = find_context();
  // Without a context no work is queued, so the host's time is the GPU's.
  if (!context) return std::make_shared<Edge>(Edge{.time = steady_seconds()});

  std::unique_lock lock(mutex_);
  if (unplaced_.size() >= most_unplaced_edges) {
    return std::make_shared<Edge>(
        Edge{.time = Missing{Reason::no_data, "too many regions were waiting for the GPU to reach them"}});
  }
  const bool needs_anchor = steady_seconds() >= context->next_anchor;
  if (needs_anchor) context->next_anchor = steady_seconds() + seconds_between_anchors;
  lock.unlock();

  ProgramEvents::Access access(context->events);
  const auto add_edge = [&](bool is_anchor) {
    const GpuClock::Event bounds{.gpu_time = 0, .earliest = steady_seconds(), .latest = never, .is_anchor = is_anchor};
    const Reading<nvidia::EventHandle> event = is_anchor ? access.record_at_once() : access.record(stream);
    if (!event) return std::make_shared<Edge>(Edge{.time = event.missing()});
    auto edge = std::make_shared<Edge>(Edge{.bounds = bounds, .context = context, .event = *event, .stream = stream});
    const std::lock_guard adding(mutex_);
    return unplaced_.emplace_back(std::move(edge));
  };
  if (needs_anchor) add_edge(true);
  return add_edge(false);
}

bool GpuTimer::try_to_place(Edge& edge, ProgramEvents::Access& access) {
  Context& context = *edge.context;
  const double before = steady_seconds();
  const Reading<bool> has_passed = access.has_passed(edge.event);
  if (has_passed == false) {
    edge.bounds.earliest = before;
    return false;
  }
  edge.bounds.latest = steady_seconds();
  const Reading<double> since_last = has_passed.map([&](bool) -> Reading<double> {
    return context.last_event != nullptr ? ProgramEvents::Access::seconds_between(context.last_event, edge.event) : 0;
  });
  if (!since_last) {
    edge.time = since_last.missing();
    access.give_back(edge.event);
    return true;
  }
  if (context.last_event != nullptr) access.give_back(context.last_event);
  context.last_event = edge.event;
  edge.bounds.gpu_time = context.last_gpu_time += *since_last;
  edge.time = context.clock.place(edge.bounds);
  return true;
}

void GpuTimer::place_edges() {
  // For each stream, the first edge that it has not passed. Its later ones need no asking.
  std::vector<const Edge*> unpassed;
  const Context* accessed = nullptr;
  std::optional<ProgramEvents::Access> access;
  for (const std::shared_ptr<Edge>& edge : unplaced_) {
    const auto blocks_it = [&](const Edge* other) {
      return other->context == edge->context && other->stream == edge->stream;
    };
    if (std::ranges::any_of(unpassed, blocks_it)) continue;
    if (std::exchange(accessed, edge->context.get()) != edge->context.get()) access.emplace(edge->context->events);
    if (!try_to_place(*edge, *access)) unpassed.push_back(edge.get());
  }
  // It must not outlive its context, which the last edge may hold.
  access.reset();
  std::erase_if(unplaced_, [](const std::shared_ptr<Edge>& edge) { return edge->time.has_value(); });
}

void GpuTimer::record(const Waiting& waiting) {
  const Edge& start = *waiting.start;
  const Edge& end = *waiting.end;
  for (const Edge* edge : {&start, &end}) {
    if (edge->has_failed()) return ledger_.count_untimed(waiting.region.account, edge->time->missing());
  }
  EndedRegion region = waiting.region;
  region.is_timed_on_gpu = true;
  region.start = **start.time;
  region.end = **end.time;
  const double gpu_seconds = end.bounds.gpu_time - start.bounds.gpu_time;
  if (start.context && start.context == end.context && gpu_seconds < longest_exact_seconds) {
    region.end = region.start + gpu_seconds;
  }
  region.end = std::max(region.start, region.end);
  ledger_.record(region);
}

void GpuTimer::record_passed() {
  place_edges();
  const auto has_passed = [](const Waiting& waiting) { return waiting.start->time && waiting.end->time; };
  for (const Waiting& waiting : waiting_) {
    if (has_passed(waiting)) record(waiting);
  }
  std::erase_if(waiting_, has_passed);
  ledger_.expect_late_regions(!waiting_.empty());
}

void GpuTimer::add(const EndedRegion& region, std::shared_ptr<Edge> start, std::shared_ptr<Edge> end) {
  const std::lock_guard lock(mutex_);
  Waiting waiting{.region = region, .start = std::move(start), .end = std::move(end), .number = ++added_};
  // One that cannot be timed needs no place in the queue, which thereby stays bounded.
  if (waiting.start->has_failed() || waiting.end->has_failed()) {
    record(waiting);
  } else {
    waiting_.push_back(std::move(waiting));
  }
  record_passed();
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
    std::this_thread::sleep_for(time_between_polls);
    lock.lock();
  }
}

}  // namespace gpufacts::track
