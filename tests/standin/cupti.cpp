// A stand-in for CUPTI's activity API, over a GPU that is only a queue. Programs put work on it through the functions
// at the end. Like the real one, it gives a buffer back only when all the work in it is done. Where the real one may
// corrupt the heap, it aborts: when it is switched or flushed while another thread is inside a call.
#include <cupti_activity.h>
#include <cupti_driver_cbid.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>

namespace {

constexpr std::size_t record_size = 256;
constexpr std::uint64_t deepest_queue = 50'000'000;

std::uint64_t now() {
  return static_cast<std::uint64_t>(
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count());
}

void sleep_until(std::uint64_t time) {
  std::this_thread::sleep_until(std::chrono::system_clock::time_point(std::chrono::nanoseconds(time)));
}

struct Buffer {
  std::uint8_t* bytes = nullptr;
  std::size_t size = 0;
  std::size_t used = 0;
  std::uint64_t done_at = 0;
};

struct State {
  std::recursive_mutex mutex;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::set<CUpti_ActivityKind> enabled;
  std::list<Buffer> buffers;
  std::set<std::string> names;
  std::atomic<std::uint64_t> idle_from = 0;
  std::size_t dropped = 0;
  CUpti_CallbackFunc callback = nullptr;
  void* subscriber = nullptr;
  std::set<CUpti_CallbackId> followed_calls;
  std::uint32_t correlation = 0;
  int recording_calls = 0;
  int waiting_calls = 0;
};

State& state = *new State;

/// One call into the driver, with its subscriber's callbacks around it.
class DriverCall {
 public:
  DriverCall(CUpti_CallbackId id, int& calls_inside, const char* kernel = nullptr)
      : id_(id), calls_inside_(calls_inside), handle_(kernel) {
    data_.symbolName = kernel;
    data_.functionParams = &handle_;
    data_.functionReturnValue = &status_;
    tell(CUPTI_API_ENTER);
    const std::lock_guard lock(state.mutex);
    ++calls_inside_;
  }
  DriverCall(const DriverCall&) = delete;
  DriverCall& operator=(const DriverCall&) = delete;
  ~DriverCall() {
    {
      const std::lock_guard lock(state.mutex);
      --calls_inside_;
    }
    tell(CUPTI_API_EXIT);
  }

  [[nodiscard]] std::uint32_t correlation() const { return data_.correlationId; }

 private:
  void tell(CUpti_ApiCallbackSite site) {
    std::unique_lock lock(state.mutex);
    if (site == CUPTI_API_ENTER) data_.correlationId = ++state.correlation;
    data_.callbackSite = site;
    const CUpti_CallbackFunc callback = state.followed_calls.contains(id_) ? state.callback : nullptr;
    void* const subscriber = state.subscriber;
    lock.unlock();
    if (callback != nullptr) callback(subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id_, &data_);
  }

  CUpti_CallbackId id_;
  int& calls_inside_;
  const void* handle_;
  int status_ = 0;
  CUpti_CallbackData data_{};
};

/// As NVTX keeps them for one library. Only two are filled in: RangeStartA and RangeEnd.
std::array<void*, 16> nvtx_functions{};
constexpr std::size_t range_start = 5;
constexpr std::size_t range_end = 7;

template <class Record>
void emit(const Record& record, std::uint64_t done_at) {
  static_assert(sizeof record <= record_size);
  if (!state.enabled.contains(record.kind)) return;
  if (state.buffers.empty() || state.buffers.back().used + record_size > state.buffers.back().size) {
    std::size_t most_records = 0;
    Buffer fresh;
    state.request(&fresh.bytes, &fresh.size, &most_records);
    if (fresh.bytes == nullptr) {
      ++state.dropped;
      return;
    }
    state.buffers.push_back(fresh);
  }
  Buffer& buffer = state.buffers.back();
  std::memcpy(buffer.bytes + buffer.used, &record, sizeof record);
  buffer.used += record_size;
  buffer.done_at = std::max(buffer.done_at, done_at);
}

template <class Record>
void enqueue(Record record, double seconds) {
  std::unique_lock lock(state.mutex);
  record.start = std::max(now(), state.idle_from.load());
  record.end = state.idle_from = record.start + static_cast<std::uint64_t>(seconds * 1e9);
  // As CUPTI gives a record that it could not time.
  if (seconds == 0) record.start = record.end = 0;
  emit(record, record.end);
  lock.unlock();
  if (record.start > 0) sleep_until(record.start - deepest_queue);
}

const char* kept(const char* name) {
  const std::lock_guard lock(state.mutex);
  return state.names.emplace(name).first->c_str();
}

}  // namespace

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  const std::lock_guard lock(state.mutex);
  state.request = request;
  state.complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* subscriber) {
  const std::lock_guard lock(state.mutex);
  if (state.callback != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  state.callback = callback;
  state.subscriber = subscriber;
  *handle = nullptr;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
  const std::lock_guard lock(state.mutex);
  state.callback = nullptr;
  state.followed_calls.clear();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(std::uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain, CUpti_CallbackId id) {
  const std::lock_guard lock(state.mutex);
  state.followed_calls.insert(id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain, std::uint32_t id, const char** name) {
  const std::map<std::uint32_t, const char*> names{
      {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, "cuLaunchKernel"},
      {CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, "cuGraphLaunch"},
      {CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoDAsync_v2, "cuMemcpyHtoDAsync_v2"},
      {CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2, "cuMemFree_v2"},
      {CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize, "cuStreamSynchronize"}};
  if (!names.contains(id)) return CUPTI_ERROR_INVALID_PARAMETER;
  *name = names.at(id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (const char* status = std::getenv("STANDIN_CUPTI_STATUS")) return static_cast<CUptiResult>(std::atoi(status));
  const std::lock_guard lock(state.mutex);
  if (state.recording_calls + state.waiting_calls > 0) std::abort();
  state.enabled.insert(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  const std::lock_guard lock(state.mutex);
  if (state.recording_calls + state.waiting_calls > 0) std::abort();
  state.enabled.erase(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t flags) {
  const std::lock_guard lock(state.mutex);
  if (state.recording_calls > 0) std::abort();
  state.buffers.remove_if([&](const Buffer& buffer) {
    const bool is_due = buffer.done_at <= now() || flags == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
    if (is_due) state.complete(nullptr, 0, buffer.bytes, buffer.size, buffer.used);
    return is_due;
  });
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used, CUpti_Activity** record) {
  std::uint8_t* next = *record == nullptr ? buffer : reinterpret_cast<std::uint8_t*>(*record) + record_size;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, std::uint32_t, std::size_t* dropped) {
  const std::lock_guard lock(state.mutex);
  *dropped = state.dropped;
  state.dropped = 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(std::uint64_t* time) {
  *time = now();
  return CUPTI_SUCCESS;
}

namespace {

void mark_range(std::uint32_t id, const char* name) {
  CUpti_ActivityMarker2 record{};
  record.kind = CUPTI_ACTIVITY_KIND_MARKER;
  record.flags = name != nullptr ? CUPTI_ACTIVITY_FLAG_MARKER_START : CUPTI_ACTIVITY_FLAG_MARKER_END;
  record.name = name != nullptr ? kept(name) : nullptr;
  record.id = id;
  record.timestamp = now();
  // No callback tells of this one.
  const DriverCall call(0, state.recording_calls);
  std::this_thread::yield();
  const std::lock_guard lock(state.mutex);
  emit(record, record.timestamp);
}

std::uint64_t start_range(const char* name) {
  mark_range(1, name);
  return 1;
}

void end_range(std::uint32_t id) { mark_range(id, nullptr); }

void add_kernel(const char* name, double seconds, std::uint32_t device, const DriverCall& call) {
  CUpti_ActivityKernel10 record{};
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.name = kept(name);
  record.deviceId = device;
  record.gridX = record.gridY = record.gridZ = 8;
  record.blockX = 256;
  record.blockY = record.blockZ = 1;
  record.correlationId = call.correlation();
  enqueue(record, seconds);
}

}  // namespace

extern "C" {

int InitializeInjectionNvtx2(void*) {
  nvtx_functions[range_start] = reinterpret_cast<void*>(start_range);
  nvtx_functions[range_end] = reinterpret_cast<void*>(end_range);
  return 1;
}

/// NVTX's own side, which a program passes to the function above.
const void* standin_nvtx_export_table(std::uint32_t) {
  static std::array<void**, nvtx_functions.size()> places;
  for (std::size_t i = 0; i < places.size(); ++i) places.at(i) = &nvtx_functions.at(i);
  static const struct {
    std::size_t size = 2 * sizeof(void*);
    int (*get_functions)(std::uint32_t, void****, unsigned*) = [](std::uint32_t module, void**** table,
                                                                  unsigned* count) {
      *table = places.data();
      *count = places.size();
      return module == 1 ? 1 : 0;
    };
  } callbacks;
  return &callbacks;
}

/// Without a name, it ends the range.
void standin_range(const char* name) {
  if (nvtx_functions[range_start] == nullptr) return;
  if (name == nullptr) return reinterpret_cast<decltype(&end_range)>(nvtx_functions[range_end])(1);
  reinterpret_cast<decltype(&start_range)>(nvtx_functions[range_start])(name);
}

void standin_kernel(const char* name, double seconds, std::uint32_t device) {
  add_kernel(name, seconds, device,
             DriverCall(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, state.recording_calls, kept(name)));
}

void standin_graph(const char* const* names, std::uint32_t count, double seconds) {
  const DriverCall call(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, state.recording_calls, kept(names[0]));
  for (std::uint32_t node = 0; node < count; ++node) add_kernel(names[node], seconds / count, 0, call);
}

void standin_pageable_copy(double seconds) {
  const DriverCall call(CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoDAsync_v2, state.recording_calls);
  CUpti_ActivityMemcpy6 record{};
  record.kind = CUPTI_ACTIVITY_KIND_MEMCPY;
  record.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
  record.srcKind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  record.bytes = static_cast<std::uint64_t>(seconds * 10e9);
  record.correlationId = call.correlation();
  enqueue(record, seconds);
}

void standin_synchronize() {
  const DriverCall call(CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize, state.waiting_calls);
  sleep_until(state.idle_from);
}

void standin_free(double seconds) {
  const DriverCall call(CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2, state.recording_calls);
  sleep_until(std::max(now(), state.idle_from.load()) + static_cast<std::uint64_t>(seconds * 1e9));
}

void standin_wait_for_ever() {
  const DriverCall call(CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize, state.waiting_calls);
  std::this_thread::sleep_for(std::chrono::hours(1));
}

bool standin_has_a_buffer() {
  const std::lock_guard lock(state.mutex);
  return !state.buffers.empty();
}

void standin_drop(std::size_t count) {
  const std::lock_guard lock(state.mutex);
  state.dropped += count;
}

bool standin_traces_kernels() {
  const std::lock_guard lock(state.mutex);
  return state.enabled.contains(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

/// Whether a profiler is tracing, or still has a buffer out.
bool standin_is_traced() {
  const std::lock_guard lock(state.mutex);
  return !state.enabled.empty() || !state.buffers.empty();
}
}
