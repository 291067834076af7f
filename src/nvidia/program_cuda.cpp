#include "nvidia/program_cuda.hpp"

#include "nvidia/cuda.hpp"

namespace gpufacts::nvidia {

bool program_uses_cuda() { return Library::if_loaded(cuda_file).is_loaded() && cuda::get(cuda::DeviceGetCount); }

int cuda_device_count() { return cuda::get(cuda::DeviceGetCount).value_or(0); }

bool thread_has_context() { return cuda::get(cuda::CtxGetCurrent).value_or(nullptr) != nullptr; }

std::optional<int> current_cuda_device() {
  if (!program_uses_cuda() || !thread_has_context()) return std::nullopt;
  const Reading<cuda::Device> current = cuda::get(cuda::CtxGetDevice);
  for (int ordinal = 0; current && ordinal < cuda_device_count(); ++ordinal) {
    if (cuda::get(cuda::DeviceGet, ordinal) == current) return ordinal;
  }
  return std::nullopt;
}

Reading<std::string> cuda_device_uuid(int ordinal) { return cuda::get(cuda::DeviceGet, ordinal).map(cuda::get_uuid); }

Reading<int> cuda_ordinal_of(const std::string& uuid) {
  if (!program_uses_cuda()) return Missing{Reason::no_data, "the program has not initialised CUDA"};
  for (int ordinal = 0; ordinal < cuda_device_count(); ++ordinal) {
    const Reading<std::string> its_uuid = cuda_device_uuid(ordinal);
    if (its_uuid && uuid.ends_with(*its_uuid)) return ordinal;
  }
  return Missing{Reason::not_supported, "CUDA does not show this GPU to the program"};
}

std::optional<ContextMemory> context_memory(const std::string& uuid) {
  const std::optional<int> ordinal = current_cuda_device();
  const Reading<std::string> its_uuid = ordinal ? cuda_device_uuid(*ordinal) : Reason::no_data;
  if (!its_uuid || !uuid.ends_with(*its_uuid)) return std::nullopt;
  std::size_t free = 0;
  std::size_t total = 0;
  if (cuda::call(cuda::MemGetInfo_v2, &free, &total) != cuda::success) return std::nullopt;
  return ContextMemory{.free = static_cast<double>(free), .total = static_cast<double>(total)};
}

}  // namespace gpufacts::nvidia
