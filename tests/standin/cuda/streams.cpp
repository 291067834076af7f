// Streams, the capture of graphs, and events.
#include <thread>
#include <utility>

#include "cuda/api.hpp"

using namespace standin;

namespace {

thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
std::set<CUstream>& capturing_streams = *new std::set<CUstream>;
std::set<CUstream>& live_streams = *new std::set<CUstream>;
cuuint64_t last_capture_id = 0;
// As on an H200, where the first context takes twelve.
unsigned long long last_stream_id = 12;

double& idle_from(CUstream stream) { return stream != nullptr ? stream->idle_from : context().idle_from; }

// Work on the default stream waits for all blocking streams, and theirs for it.
double ready_from(CUstream stream) {
  if (stream != nullptr) return std::max(stream->idle_from, stream->is_blocking ? stream->context->idle_from : 0);
  double time = context().idle_from;
  for (const CUstream_st& other : context().streams) time = std::max(time, other.is_blocking ? other.idle_from : 0);
  return time;
}

void spoil_captures(CUresult error = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) {
  for (CUstream stream : capturing_streams) stream->has_spoiled_capture = true;
  if (!capturing_streams.empty()) throw Failure{error};
}

// As the driver does: a call that might wait ends any capture, unless its thread has relaxed the rule.
void refuse_during_capture() {
  if (capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED) spoil_captures();
}

bool would_wait_for_a_capture(CUstream stream) {
  return stream == nullptr && std::ranges::any_of(capturing_streams, &CUstream_st::is_blocking);
}

// In any mode, a use of the default stream ends a capture on a blocking stream.
void refuse_to_wait_for_a_capture(CUstream stream) {
  if (would_wait_for_a_capture(stream)) spoil_captures(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
}

// The driver would read freed memory.
CUevent_st& alive(CUevent event) {
  if (event->context->holds == 0 || event->context->id != event->context_id) die("an event outlives its context");
  return *event;
}

void die_unless_alive(CUstream stream) {
  if (stream != nullptr && !live_streams.contains(stream)) die("a use of a stream that was destroyed");
}

template <class Object>
void destroy(std::list<Object>& objects, const Object* object) {
  objects.remove_if([&](const Object& other) { return &other == object; });
}

}  // namespace

CUDA(cuStreamCreate, [](const Call&, CUstream* stream, unsigned flags) {
  const auto lock = lock_contexts();
  *stream = &context().streams.emplace_back(CUstream_st{&context(), flags != CU_STREAM_NON_BLOCKING, ++last_stream_id});
  live_streams.insert(*stream);
});
CUDA(cuStreamGetId, [](const Call&, CUstream stream, unsigned long long* id) { *id = stream->id; });
CUDA(cuStreamDestroy_v2, [](const Call&, CUstream stream) {
  const auto lock = lock_contexts();
  live_streams.erase(stream);
  destroy(stream->context->streams, stream);
});
// Stands for any work: it takes a microsecond for each word, and touches none.
CUDA(cuMemsetD32Async, [](const Call& call, CUdeviceptr, unsigned, std::size_t words, CUstream stream) {
  const auto lock = lock_contexts();
  if (stream != nullptr && stream->is_capturing) return;
  idle_from(stream) = std::max(ready_from(stream), call.time()) + 1e-6 * static_cast<double>(words);
});
CUDA(cuStreamQuery, [](const Call& call, CUstream stream) {
  const auto lock = lock_contexts();
  if (stream != nullptr && stream->is_capturing) die("a query of a stream that is capturing");
  refuse_to_wait_for_a_capture(stream);
  refuse_during_capture();
  if (call.time() < (stream != nullptr ? stream->idle_from : ready_from(nullptr))) throw Failure{CUDA_ERROR_NOT_READY};
});

CUDA(cuThreadExchangeStreamCaptureMode, [](const Call&, CUstreamCaptureMode* mode) { std::swap(*mode, capture_mode); });
CUDA(cuStreamBeginCapture_v2, [](const Call&, CUstream stream, CUstreamCaptureMode) {
  const auto lock = lock_contexts();
  stream->is_capturing = true;
  stream->capture_id = ++last_capture_id;
  capturing_streams.insert(stream);
});
CUDA(cuStreamEndCapture, [](const Call&, CUstream stream, CUgraph*) {
  const auto lock = lock_contexts();
  stream->is_capturing = false;
  capturing_streams.erase(stream);
  if (std::exchange(stream->has_spoiled_capture, false)) throw Failure{CUDA_ERROR_STREAM_CAPTURE_INVALIDATED};
});
CUDA(cuStreamGetCaptureInfo,
     [](const Call&, CUstream stream, CUstreamCaptureStatus*, cuuint64_t* id) { *id = stream->capture_id; });
CUDA(cuGraphDestroy, [](const Call&, CUgraph) {});
CUDA(cuStreamIsCapturing, [](const Call&, CUstream stream, CUstreamCaptureStatus* status) {
  const auto lock = lock_contexts();
  die_unless_alive(stream);
  if (would_wait_for_a_capture(stream)) throw Failure{CUDA_ERROR_STREAM_CAPTURE_IMPLICIT};
  *status = stream != nullptr && stream->is_capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
});

CUDA(cuEventCreate, [](const Call&, CUevent* event, unsigned) {
  const auto lock = lock_contexts();
  *event = &context().events.emplace_back(CUevent_st{&context(), context().id});
});
CUDA(cuEventDestroy_v2, [](const Call&, CUevent event) {
  const auto lock = lock_contexts();
  destroy(event->context->events, event);
});
CUDA(cuEventRecord, [](const Call& call, CUevent event, CUstream stream) {
  const auto lock = lock_contexts();
  if (alive(event).context != (stream != nullptr ? stream->context : &context()))
    throw Failure{CUDA_ERROR_INVALID_HANDLE};
  if (stream != nullptr && stream->is_capturing) die("an event in the program's graph");
  refuse_to_wait_for_a_capture(stream);
  event->busy_seconds = context().busy_seconds;
  event->passed_at = idle_from(stream) = std::max(ready_from(stream), call.time());
});
CUDA(cuCtxRecordEvent, [](const Call& call, CUcontext whole, CUevent event) {
  const auto lock = lock_contexts();
  spoil_captures();
  alive(event).busy_seconds = whole->busy_seconds;
  event->passed_at = std::max(whole->idle_from, call.time());
  for (const CUstream_st& stream : whole->streams) event->passed_at = std::max(event->passed_at, stream.idle_from);
});
CUDA(cuEventQuery, [](const Call& call, CUevent event) {
  const auto lock = lock_contexts();
  refuse_during_capture();
  if (call.time() < alive(event).passed_at) throw Failure{CUDA_ERROR_NOT_READY};
});
CUDA(cuEventSynchronize, [](const Call& call, CUevent event) {
  using Clock = std::chrono::steady_clock;
  const auto end =
      Clock::now() + std::chrono::ceil<Clock::duration>(std::chrono::duration<double>(event->passed_at - call.time()));
  // MinGW's sleep drops parts of a millisecond.
  while (Clock::now() < end) std::this_thread::sleep_until(end);
});
// Without `gpu_clock` only work counts, so that the host's pace never shows in a benchmark.
CUDA(cuEventElapsedTime, [](const Call& call, float* milliseconds, CUevent start, CUevent end) {
  const auto lock = lock_contexts();
  refuse_during_capture();
  if (!alive(start).busy_seconds || !alive(end).busy_seconds) throw Failure{CUDA_ERROR_INVALID_HANDLE};
  if (call.time() < std::max(start->passed_at, end->passed_at)) throw Failure{CUDA_ERROR_NOT_READY};
  const std::optional<std::string> rate = call.find("gpu_clock");
  const double seconds =
      rate ? std::stod(*rate) * (end->passed_at - start->passed_at) : *end->busy_seconds - *start->busy_seconds;
  *milliseconds = static_cast<float>(1e3 * seconds);
});
