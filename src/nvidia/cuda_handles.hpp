#pragma once

#include <functional>
#include <memory>
#include <span>

#include "nvidia/cuda.hpp"

// Owning handles for work on a GPU. All work goes to the default stream of the thread's current context.
namespace gpufacts::cuda {

/// A call that failed.
class Failure : public Error {
 public:
  Failure(const char* function, int status);
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

template <class... Parameters>
void must(Function<Parameters...> function, std::type_identity_t<Parameters>... arguments) {
  if (const int status = call(function, arguments...); status != success) throw Failure(function.name, status);
}

template <class Handle>
class Owned {
 public:
  template <class... Inputs>
  Owned(Function<Handle> release, Function<Handle*, Inputs...> acquire, std::type_identity_t<Inputs>... inputs)
      : release_(release) {
    must(acquire, &handle_, inputs...);
  }
  Owned(Owned&& other) noexcept : release_(other.release_), handle_(std::exchange(other.handle_, Handle{})) {}
  Owned& operator=(Owned&&) = delete;
  ~Owned() {
    if (handle_ != Handle{}) call(release_, handle_);
  }

  [[nodiscard]] Handle get() const { return handle_; }

 private:
  Function<Handle> release_;
  Handle handle_{};
};

/// A device's primary context, which it makes the thread's current one.
class ContextHold {
 public:
  explicit ContextHold(int ordinal);
  ContextHold(const ContextHold&) = delete;
  ContextHold& operator=(const ContextHold&) = delete;
  ~ContextHold() { call(DevicePrimaryCtxRelease_v2, device_); }

  void make_current() const { must(CtxSetCurrent, context_); }
  [[nodiscard]] Context get() const { return context_; }
  [[nodiscard]] Device device() const { return device_; }

 private:
  Device device_ = 0;
  Context context_ = nullptr;
};

inline Owned<Address> allocate(std::size_t bytes) { return {MemFree_v2, MemAlloc_v2, bytes}; }
inline Owned<void*> allocate_pinned(std::size_t bytes) { return {MemFreeHost, MemHostAlloc, bytes, 0}; }
std::size_t free_memory();

/// PTX that the driver has compiled.
class Program {
 public:
  explicit Program(const std::string& ptx) : module_(ModuleUnload, ModuleLoadData, ptx.c_str()) {}
  [[nodiscard]] Kernel kernel(const char* name) const;

 private:
  Owned<Module> module_;
};

/// Every parameter of our kernels is 64 bits wide.
void launch(Kernel kernel, unsigned blocks, unsigned threads, std::initializer_list<std::uint64_t> arguments);

class Stopwatch {
 public:
  /// The seconds that the GPU takes for what the function enqueues. It waits for them.
  double time(const std::function<void()>& enqueue) const;

 private:
  Owned<Event> start_{EventDestroy_v2, EventCreate, 0};
  Owned<Event> stop_{EventDestroy_v2, EventCreate, 0};
};

}  // namespace gpufacts::cuda
