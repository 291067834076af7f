#include "nvidia/cuda_handles.hpp"

#include "base/format.hpp"

namespace gpufacts::cuda {

Failure::Failure(const char* function, int status)
    : Error(ErrorCode::failed, formatted("{} failed: {}", function,
                                         status == function_missing ? "the driver is too old" : describe(status))),
      status_(status) {}

ContextHold::ContextHold(int ordinal) {
  must(DeviceGet, &device_, ordinal);
  must(DevicePrimaryCtxRetain, &context_, device_);
  make_current();
}

std::size_t free_memory() {
  std::size_t free = 0;
  std::size_t total = 0;
  must(MemGetInfo_v2, &free, &total);
  return free;
}

Kernel Program::kernel(const char* name) const {
  Kernel found = nullptr;
  must(ModuleGetFunction, &found, module_.get(), name);
  return found;
}

void launch(Kernel kernel, unsigned blocks, unsigned threads, std::initializer_list<std::uint64_t> arguments) {
  std::array<std::uint64_t, 8> values{};
  std::array<void*, 8> pointers{};
  std::size_t next = 0;
  for (const std::uint64_t argument : arguments) {
    values.at(next) = argument;
    pointers.at(next) = &values.at(next);
    ++next;
  }
  must(LaunchKernel, kernel, blocks, 1, 1, threads, 1, 1, 0, nullptr, pointers.data(), nullptr);
}

double Stopwatch::time(const std::function<void()>& enqueue) const {
  must(EventRecord, start_.get(), nullptr);
  enqueue();
  must(EventRecord, stop_.get(), nullptr);
  must(EventSynchronize, stop_.get());
  float milliseconds = 0;
  must(EventElapsedTime, &milliseconds, start_.get(), stop_.get());
  if (!(milliseconds > 0)) throw Error(ErrorCode::failed, "the GPU's timer did not move");
  return static_cast<double>(milliseconds) / 1e3;
}

}  // namespace gpufacts::cuda
