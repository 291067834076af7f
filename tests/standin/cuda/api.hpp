#pragma once

#include "cuda_header.hpp"

#include <unistd.h>

#include <atomic>
#include <list>
#include <mutex>
#include <set>

#include "call.hpp"
#include "cuda/ptx.hpp"
#include "cuda/ram.hpp"

struct CUstream_st {
  CUcontext context;
  bool is_blocking;
  unsigned long long id;
  double idle_from = 0;
  bool is_capturing = false;
  cuuint64_t capture_id = 0;
  bool has_spoiled_capture = false;
};

struct CUevent_st {
  CUcontext context;
  unsigned long long context_id;
  std::optional<double> busy_seconds{};
  double passed_at = 0;
};

/// A primary context, with its default stream.
struct CUctx_st {
  standin::Device device;
  int ordinal = 0;
  int holds = 0;
  standin::Ram ram;
  std::set<CUcontext> peers{};
  unsigned long long id = 0;  ///< A new one after each reset.
  double busy_seconds = 0;    ///< All work so far. Events read this, unless the scenario has a `gpu_clock`.
  double idle_from = 0;       ///< On the scenario's clock.
  std::list<CUstream_st> streams{};
  std::list<CUevent_st> events{};

  void enqueue(const standin::Call& call, double seconds) {
    busy_seconds += seconds;
    idle_from = std::max(idle_from, call.time()) + seconds;
  }
};

struct CUfunc_st {
  /// The input that a rule for cuLaunchKernel can name.
  enum Kind { multiply, fill, scan, count } kind;
  CUmodule module;
};

namespace standin {

inline thread_local CUcontext current_context = nullptr;

/// Held by every function that touches a context.
inline std::unique_lock<std::mutex> lock_contexts() {
  static std::mutex& mutex = *new std::mutex;
  return std::unique_lock(mutex);
}

inline CUctx_st& context() {
  if (current_context == nullptr || current_context->holds == 0) throw Failure{CUDA_ERROR_INVALID_CONTEXT};
  return *current_context;
}

CUctx_st& owner_of(CUdeviceptr address);
Device device_at(const Call& call, int ordinal);

struct MemorySizes {
  std::size_t total;
  std::size_t free;
};
/// Before this process has allocated any.
inline MemorySizes memory_of(const Call& call) {
  Words words(call.fact("memory"));
  auto total = words.number<std::size_t>();
  total -= words.number<std::size_t>();
  // Under WDDM, CUDA counts the memory of other programs as free.
  if (call.find("cuda_ignores_others")) return {total, total};
  return {total, total - words.number<std::size_t>()};
}

inline double attribute(const Call& call, CUdevice_attribute which) {
  return std::stod(call.find("cuDeviceGetAttribute", {which}).value());
}

inline double memory_bandwidth(const Call& call) {
  const double pins = attribute(call, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
  return call.number("memory_share") * 2e3 * attribute(call, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) * pins / 8;
}

/// Whether a fact that is a list of words has this one.
inline bool lists(const Call& call, std::string_view key, const std::string& word) {
  const auto words = split(call.find(key).value_or(""));
  return std::find(words.begin(), words.end(), word) != words.end();
}

/// What the chips give back, which at the scenario's bad word is not what was written.
std::vector<Run> read_memory(const Call& call, CUdeviceptr address, std::size_t bytes);

struct Cuda {
  /// The process that initialised CUDA.
  static inline std::atomic<pid_t> owner{0};

  /// The device is the last int of a cuDevice function, and for any other that of the thread's context. The inputs
  /// that rules can name are enums, a module's target and a kernel's kind.
  template <class... Parameters>
  static Call begin(const char* function, Parameters... arguments) {
    const std::string_view name = function;
    int ordinal = -1;
    Inputs inputs;
    const auto take = [&]<class T>([[maybe_unused]] T argument) {
      if constexpr (std::is_same_v<T, int>) ordinal = argument;
      if constexpr (std::is_enum_v<T>) inputs.push_back(argument);
      if constexpr (std::is_same_v<T, CUfunction>) inputs.push_back(argument->kind);
      if constexpr (std::is_same_v<T, const void*>) {
        if (name == "cuModuleLoadData") inputs.push_back(PtxHeader(static_cast<const char*>(argument)).target);
      }
    };
    (take(arguments), ...);
    const bool needs_init = name != "cuInit" && name != "cuDriverGetVersion" && name != "cuGetErrorName";
    const bool is_ready = !needs_init || owner == getpid();
    Device device = current_context != nullptr ? current_context->device : Device{};
    if (is_ready && name.starts_with("cuDevice") && name != "cuDeviceGetCount") {
      device = device_at(Call::unlogged(), ordinal);
    }
    Call call(function, device, inputs);
    if (!is_ready) throw Failure{CUDA_ERROR_NOT_INITIALIZED};
    return call;
  }
};

}  // namespace standin

#define CUDA(name, ...) STANDIN_EXPORT(standin::Cuda, name, __VA_ARGS__)
