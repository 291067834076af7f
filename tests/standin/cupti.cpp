// A stand-in for CUPTI's activity API, over a GPU that is only a queue. Programs put work on it through the functions
// at the end. Like the real one, it gives a buffer back only when all the work in it is done.
#include <cupti_activity.h>
#include <cupti_runtime_cbid.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <list>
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
  std::uint64_t idle_from = 0;
  std::uint32_t launches = 0;
  std::size_t dropped = 0;
  bool has_nvtx = false;
  std::set<CUpti_CallbackId> calls_left_out;
  bool has_slowed_the_driver = false;
  std::uint32_t graph = 0;
  std::thread::id launcher;
};

State& state = *new State;

template <class Record>
void emit(const Record& record, std::uint64_t done_at) {
  static_assert(sizeof record <= record_size);
  if (!state.enabled.contains(record.kind)) return;
  if (state.buffers.empty() || state.buffers.back().used + record_size > state.buffers.back().size) {
    std::size_t most_records = 0;
    Buffer& fresh = state.buffers.emplace_back();
    state.request(&fresh.bytes, &fresh.size, &most_records);
  }
  Buffer& buffer = state.buffers.back();
  std::memcpy(buffer.bytes + buffer.used, &record, sizeof record);
  buffer.used += record_size;
  buffer.done_at = std::max(buffer.done_at, done_at);
}

template <class Record>
void enqueue(Record record, double seconds) {
  std::unique_lock lock(state.mutex);
  state.launcher = std::this_thread::get_id();
  record.start = std::max(now(), state.idle_from);
  record.end = state.idle_from = record.start + static_cast<std::uint64_t>(seconds * 1e9);
  emit(record, record.end);
  lock.unlock();
  sleep_until(record.start - deepest_queue);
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

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (const char* status = std::getenv("STANDIN_CUPTI_STATUS")) return static_cast<CUptiResult>(std::atoi(status));
  const std::lock_guard lock(state.mutex);
  state.enabled.insert(kind);
  if (kind == CUPTI_ACTIVITY_KIND_RUNTIME) state.calls_left_out.clear();
  state.has_slowed_the_driver |= kind == CUPTI_ACTIVITY_KIND_SYNCHRONIZATION;
  return CUPTI_SUCCESS;
}

// As in the real one, this alone switches no record on.
CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId call, std::uint8_t is_on) {
  const std::lock_guard lock(state.mutex);
  if (is_on == 0) state.calls_left_out.insert(call);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  const std::lock_guard lock(state.mutex);
  state.enabled.erase(kind);
  // The real one may corrupt the heap then.
  if (state.enabled.empty() && state.launcher != std::this_thread::get_id()) std::abort();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t flags) {
  const std::lock_guard lock(state.mutex);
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

extern "C" {

int InitializeInjectionNvtx2(void*) {
  state.has_nvtx = true;
  return 1;
}

void standin_kernel(const char* name, double seconds, std::uint32_t device) {
  CUpti_ActivityKernel10 record{};
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.name = kept(name);
  record.deviceId = device;
  record.graphId = state.graph;
  record.gridX = record.gridY = record.gridZ = 8;
  record.gridId = record.correlationId = ++state.launches;
  enqueue(record, seconds);
}

void standin_pageable_copy(double seconds) {
  CUpti_ActivityMemcpy6 record{};
  record.kind = CUPTI_ACTIVITY_KIND_MEMCPY;
  record.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
  record.srcKind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  enqueue(record, seconds);
}

void standin_synchronize() {
  CUpti_ActivitySynchronization2 record{};
  record.kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION;
  record.type = CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE;
  record.start = now();
  sleep_until(state.idle_from);
  record.end = now();
  const std::lock_guard lock(state.mutex);
  emit(record, record.end);
  CUpti_ActivityAPI call{};
  call.kind = CUPTI_ACTIVITY_KIND_RUNTIME;
  call.cbid = CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020;
  call.start = record.start;
  call.end = record.end;
  if (!state.calls_left_out.contains(call.cbid)) emit(call, call.end);
}

/// Later kernels belong to this graph.
void standin_graph(std::uint32_t id) { state.graph = id; }

bool standin_has_slowed_the_driver() {
  const std::lock_guard lock(state.mutex);
  return state.has_slowed_the_driver;
}

/// Without a name, it ends the range.
void standin_range(std::uint32_t id, const char* name) {
  CUpti_ActivityMarker2 record{};
  record.kind = CUPTI_ACTIVITY_KIND_MARKER;
  record.flags = name != nullptr ? CUPTI_ACTIVITY_FLAG_MARKER_START : CUPTI_ACTIVITY_FLAG_MARKER_END;
  record.name = name != nullptr ? kept(name) : nullptr;
  record.id = id;
  record.timestamp = now();
  const std::lock_guard lock(state.mutex);
  if (state.has_nvtx) emit(record, record.timestamp);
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
