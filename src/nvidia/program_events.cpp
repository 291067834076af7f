#include "nvidia/program_events.hpp"

#include "nvidia/capture_watch.hpp"
#include "nvidia/cuda.hpp"
#include "nvidia/stream_count.hpp"
#include "os/environment.hpp"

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

Reading<bool> is_unready(int status) {
  if (status != cuda::success && status != cuda::not_ready) return cuda::missing_for(status);
  return status == cuda::not_ready;
}

/// For a driver on which nothing can be kept, since it does not tell when a context has ended.
Reading<bool> default_stream_has_work_by_fresh_objects() {
  return make_own_stream(cuda::blocking_stream).map([](cuda::Stream stream) {
    Reading<bool> has_work = cuda::get(cuda::EventCreate, cuda::event_without_timing).map([&](cuda::Event event) {
      cuda::call(cuda::EventRecord, event, stream);
      const int status = cuda::call(cuda::EventQuery, event);
      cuda::call(cuda::EventDestroy_v2, event);
      return is_unready(status);
    });
    cuda::call(cuda::StreamDestroy_v2, stream);
    return has_work;
  });
}

/// With few connections to the GPU, an event for the whole context makes all streams wait for each other.
bool has_usual_connections() {
  static const bool is_so = !environment_variable("CUDA_DEVICE_MAX_CONNECTIONS");
  return is_so;
}

Missing needs_newer_driver() {
  return {Reason::driver_too_old, "timing on the GPU needs driver 525 or later; give the tracker a way to synchronise"};
}

}  // namespace

CUstream_st* by_its_usual_name(CUstream_st* stream) {
  return reinterpret_cast<std::uintptr_t>(stream) == cuda::legacy_stream ? nullptr : stream;
}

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
  for (const cuda::Stream stream : {free_stream_, blocking_stream_, capture_stream_}) {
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
Reading<cuda::Event> ProgramEvents::Access::record_by(const std::function<int(cuda::Event)>& record) {
  if (trouble_) return *trouble_;
  Reading<cuda::Event> event = take_event(events_.unused_, 0);
  if (!event) return event;
  const int status = record(*event);
  if (status == cuda::success) return event;
  give_back(*event);
  if (status == cuda::invalid_handle) throw Error(ErrorCode::bad_input, "the stream is not of the tracker's GPU");
  return cuda::missing_for(status);
}

bool ProgramEvents::Access::is_pending(const std::function<bool(cuda::Event)>& record) {
  const Reading<cuda::Event> probe = take_event(events_.unused_probes_, cuda::event_without_timing);
  if (!probe) return false;
  const bool is_so = record(*probe) && cuda::call(cuda::EventQuery, *probe) == cuda::not_ready;
  const std::lock_guard lock(events_.mutex_);
  events_.unused_probes_.push_back(*probe);
  return is_so;
}

Reading<cuda::Stream> ProgramEvents::Access::own_stream(cuda::Stream& stream, unsigned flags) {
  if (trouble_) return *trouble_;
  if (!events_.context_.id) return needs_newer_driver();
  const std::lock_guard lock(events_.mutex_);
  if (stream != nullptr) return stream;
  return make_own_stream(flags).map([&](cuda::Stream made) { return stream = made; });
}

// Any use of the default stream spoils a capture that another thread has just begun on a blocking stream. A blocking
// stream of our own waits for the default stream's own work, and spoils nothing.
Reading<cuda::Stream> ProgramEvents::Access::usable(CUstream_st* stream) {
  if (trouble_) return *trouble_;
  if (stream != nullptr) return reinterpret_cast<cuda::Stream>(stream);
  return own_stream(events_.blocking_stream_, cuda::blocking_stream);
}

// Asking a stream, or an event that it has captured, spoils its capture. Recording an event there does not.
bool ProgramEvents::Access::has_work(CUstream_st* stream) {
  const Reading<cuda::Stream> handle = usable(stream);
  return handle && !is_capturing(*handle) && is_pending([&](cuda::Event probe) {
           return cuda::call(cuda::EventRecord, probe, *handle) == cuda::success && !is_capturing(*handle);
         });
}

Reading<bool> ProgramEvents::Access::is_busy(CUstream_st* stream) {
  if (trouble_) return *trouble_;
  if (is_capturing(reinterpret_cast<cuda::Stream>(stream))) return capturing();
  if (stream == nullptr && !events_.context_.id) return default_stream_has_work_by_fresh_objects();
  return usable(stream).map([&](cuda::Stream handle) {
    // Our own stream waits for the default one only once something is put on it.
    return is_unready(cuda::call(cuda::StreamQuery, handle)).map([&](bool is_so) {
      return is_so || (stream == nullptr && has_work(stream));
    });
  });
}

Reading<cuda::Event> ProgramEvents::Access::record(CUstream_st* stream) {
  return usable(stream).map([&](cuda::Stream handle) -> Reading<cuda::Event> {
    Reading<cuda::Event> event = record_by([&](cuda::Event one) { return cuda::call(cuda::EventRecord, one, handle); });
    if (!event || !is_capturing(handle)) return event;
    give_back(*event);
    return capturing();
  });
}

Reading<cuda::Event> ProgramEvents::Access::record_at_once() {
  return own_stream(events_.free_stream_, cuda::non_blocking_stream).map([&](cuda::Stream stream) {
    return record_by([&](cuda::Event event) { return cuda::call(cuda::EventRecord, event, stream); });
  });
}

std::optional<bool> ProgramEvents::Access::context_has_work() {
  if (trouble_ || cuda::CtxRecordEvent.in(cuda::library()) == nullptr) return std::nullopt;
  if (!has_usual_connections() || !program_has_one_thread()) return std::nullopt;
  const Reading<cuda::Stream> stream = own_stream(events_.capture_stream_, cuda::non_blocking_stream);
  if (!stream || program_has_ever_captured(*stream)) return std::nullopt;
  bool is_recorded = false;
  const bool has_work = is_pending([&](cuda::Event probe) {
    return is_recorded = cuda::call(cuda::CtxRecordEvent, events_.context_.handle, probe) == cuda::success;
  });
  return is_recorded ? std::optional(has_work) : std::nullopt;
}

Reading<cuda::Event> ProgramEvents::Access::record_for_context() {
  return record_by([&](cuda::Event event) { return cuda::call(cuda::CtxRecordEvent, events_.context_.handle, event); });
}

std::optional<std::uint64_t> ProgramEvents::Access::id_of(CUstream_st* stream) const {
  const auto handle = reinterpret_cast<cuda::Stream>(stream);
  unsigned long long id = 0;
  if (trouble_ || is_capturing(handle) || cuda::call(cuda::StreamGetId, handle, &id) != cuda::success)
    return std::nullopt;
  return id;
}

bool ProgramEvents::Access::has_more_streams_than(std::uint64_t count) const {
  return trouble_ || program_has_more_streams_than(count);
}

Reading<bool> ProgramEvents::Access::has_passed(cuda::Event event) const {
  if (trouble_) return *trouble_;
  return is_unready(cuda::call(cuda::EventQuery, event)).map(std::logical_not());
}

Reading<double> ProgramEvents::Access::seconds_between(cuda::Event first, cuda::Event second) {
  return cuda::get(cuda::EventElapsedTime, first, second).map([](float milliseconds) { return milliseconds / 1e3; });
}

void ProgramEvents::Access::give_back(cuda::Event event) {
  const std::lock_guard lock(events_.mutex_);
  events_.unused_.push_back(event);
}

}  // namespace gpufacts::nvidia
