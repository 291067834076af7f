#include "nvidia/program_events.hpp"

#include "nvidia/cuda.hpp"

namespace gpufacts::nvidia {
namespace {

cuda::Context current_context() { return cuda::get(cuda::CtxGetCurrent).value_or(nullptr); }

cuda::Context primary_context_if_active(cuda::Device device) {
  unsigned flags = 0;
  int is_active = 0;
  cuda::call(cuda::DevicePrimaryCtxGetState, device, &flags, &is_active);
  if (is_active == 0) return nullptr;
  const Reading<cuda::Context> context = cuda::get(cuda::DevicePrimaryCtxRetain, device);
  if (context) cuda::call(cuda::DevicePrimaryCtxRelease_v2, device);
  return context.value_or(nullptr);
}

bool is_capturing(cuda::Stream stream) {
  int capture = cuda::not_capturing;
  return cuda::call(cuda::StreamIsCapturing, stream, &capture) == cuda::capture_implicit ||
         capture != cuda::not_capturing;
}

Missing capturing() {
  return {Reason::no_data, "its stream was capturing a graph; put the region around the graph's replay"};
}

// Any use of the default stream spoils a capture on a blocking stream, so the look for one comes right before each.
Reading<bool> is_idle(cuda::Stream stream) {
  if (is_capturing(stream)) return capturing();
  const int status = cuda::call(cuda::StreamQuery, stream);
  if (status != cuda::success && status != cuda::not_ready) return cuda::missing_for(status);
  return status == cuda::success;
}

Missing needs_newer_driver() {
  return {Reason::driver_too_old, "timing on the GPU needs driver 525 or later; give the tracker a way to synchronise"};
}

}  // namespace

std::optional<ProgramEvents::Context> ProgramEvents::context_on(int ordinal) {
  const Reading<cuda::Device> device = cuda::get(cuda::DeviceGet, ordinal);
  if (!device) return std::nullopt;
  Context context{.handle = current_context(), .id = {}};
  if (context.handle == nullptr || cuda::get(cuda::CtxGetDevice) != device) {
    context.handle = primary_context_if_active(*device);
  }
  if (context.handle == nullptr) return std::nullopt;
  unsigned long long id = 0;
  const int status = cuda::call(cuda::CtxGetId, context.handle, &id);
  if (status == cuda::success) context.id = id;
  return status == cuda::success || status == cuda::function_missing ? std::optional(context) : std::nullopt;
}

ProgramEvents::~ProgramEvents() {
  if (!context_.id) return;
  const Access access(*this);
  if (access.trouble_) return;
  for (const cuda::Event event : all_) cuda::call(cuda::EventDestroy_v2, event);
  for (const cuda::Stream stream : {free_stream_, blocking_stream_}) {
    if (stream != nullptr) cuda::call(cuda::StreamDestroy_v2, stream);
  }
}

ProgramEvents::Access::Access(ProgramEvents& events) : events_(events), capture_mode_(cuda::relaxed_capture_mode) {
  // In the usual mode, even a query from another thread would spoil a capture.
  cuda::call(cuda::ThreadExchangeStreamCaptureMode, &capture_mode_);
  const Context& context = events.context_;
  unsigned long long id = 0;
  if (context.id && (cuda::call(cuda::CtxGetId, context.handle, &id) != cuda::success || id != context.id)) {
    trouble_ = Missing{Reason::no_data, "the program's CUDA context has ended"};
  } else if (current_context() != context.handle) {
    const int status = cuda::call(cuda::CtxPushCurrent_v2, context.handle);
    has_pushed_ = status == cuda::success;
    if (!has_pushed_) trouble_ = cuda::missing_for(status);
  }
}

ProgramEvents::Access::~Access() {
  cuda::Context popped = nullptr;
  if (has_pushed_) cuda::call(cuda::CtxPopCurrent_v2, &popped);
  cuda::call(cuda::ThreadExchangeStreamCaptureMode, &capture_mode_);
}

Reading<cuda::Event> ProgramEvents::Access::take_event(std::vector<cuda::Event>& unused, unsigned flags) {
  if (!events_.context_.id) return needs_newer_driver();
  const std::lock_guard lock(events_.mutex_);
  if (unused.empty()) {
    return cuda::get(cuda::EventCreate, flags).map([&](cuda::Event made) { return events_.all_.emplace_back(made); });
  }
  const cuda::Event event = unused.back();
  unused.pop_back();
  return event;
}

// Like any launch, recording blocks while the stream's queue is full, so no lock is held then.
Reading<cuda::Event> ProgramEvents::Access::record_on(cuda::Stream stream) {
  Reading<cuda::Event> event = take_event(events_.unused_, 0);
  if (!event) return event;
  if (stream == nullptr && is_capturing(stream)) {
    give_back(*event);
    return capturing();
  }
  const int status = cuda::call(cuda::EventRecord, *event, stream);
  if (status == cuda::success) return event;
  give_back(*event);
  if (status == cuda::invalid_handle) throw Error(ErrorCode::bad_input, "the stream is not of the tracker's GPU");
  return cuda::missing_for(status);
}

Reading<cuda::Stream> ProgramEvents::Access::own_stream(cuda::Stream& stream, unsigned flags) {
  if (!events_.context_.id) return needs_newer_driver();
  const std::lock_guard lock(events_.mutex_);
  if (stream != nullptr) return stream;
  return cuda::get(cuda::StreamCreate, flags).map([&](cuda::Stream made) { return stream = made; });
}

// Asking a stream, or an event that it has captured, spoils its capture. Recording an event there does not.
bool ProgramEvents::Access::has_work(CUstream_st* stream) {
  auto* const handle = reinterpret_cast<cuda::Stream>(stream);
  if (trouble_ || is_capturing(handle)) return false;
  const Reading<cuda::Event> probe = take_event(events_.unused_probes_, cuda::event_without_timing);
  if (!probe) return false;
  const bool is_pending = cuda::call(cuda::EventRecord, *probe, handle) == cuda::success && !is_capturing(handle) &&
                          cuda::call(cuda::EventQuery, *probe) == cuda::not_ready;
  const std::lock_guard lock(events_.mutex_);
  events_.unused_probes_.push_back(*probe);
  return is_pending;
}

Reading<StreamState> ProgramEvents::Access::state_of(CUstream_st* stream) {
  if (trouble_) return *trouble_;
  auto* const handle = reinterpret_cast<cuda::Stream>(stream);
  const Reading<bool> was_idle = is_idle(handle);
  if (!was_idle.has_value()) return was_idle.missing();
  if (*was_idle) return StreamState::idle;
  if (stream != nullptr) return StreamState::busy;
  // The default stream answers for all blocking streams, but a blocking stream waits only for the default one.
  const Reading<cuda::Stream> behind_default = own_stream(events_.blocking_stream_, cuda::blocking_stream);
  if (!behind_default) return behind_default.missing();
  if (has_work(reinterpret_cast<CUstream_st*>(*behind_default))) return StreamState::busy;
  return is_idle(handle).map([](bool is_so) { return is_so ? StreamState::idle : StreamState::behind_others; });
}

Reading<cuda::Event> ProgramEvents::Access::record(CUstream_st* stream) {
  if (trouble_) return *trouble_;
  auto* const handle = reinterpret_cast<cuda::Stream>(stream);
  Reading<cuda::Event> event = record_on(handle);
  if (!event || !is_capturing(handle)) return event;
  give_back(*event);
  return capturing();
}

Reading<cuda::Event> ProgramEvents::Access::record_at_once() {
  if (trouble_) return *trouble_;
  return own_stream(events_.free_stream_, cuda::non_blocking_stream).map([&](cuda::Stream stream) {
    return record_on(stream);
  });
}

Reading<bool> ProgramEvents::Access::has_passed(cuda::Event event) const {
  if (trouble_) return *trouble_;
  const int status = cuda::call(cuda::EventQuery, event);
  if (status != cuda::success && status != cuda::not_ready) return cuda::missing_for(status);
  return status == cuda::success;
}

Reading<double> ProgramEvents::Access::seconds_between(cuda::Event first, cuda::Event second) {
  return cuda::get(cuda::EventElapsedTime, first, second).map([](float milliseconds) { return milliseconds / 1e3; });
}

void ProgramEvents::Access::give_back(cuda::Event event) {
  const std::lock_guard lock(events_.mutex_);
  events_.unused_.push_back(event);
}

}  // namespace gpufacts::nvidia
