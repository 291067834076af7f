#pragma once

#include <optional>
#include <string>

#include <gpufacts/reading.hpp>

// CUDA as the program that we live in has set it up. Nothing here initialises it.
namespace gpufacts::nvidia {

bool program_uses_cuda();
int cuda_device_count();
bool thread_has_context();
/// The ordinal of the device that the calling thread has a context on.
std::optional<int> current_cuda_device();
/// Without the "GPU-" or "MIG-" before it.
Reading<std::string> cuda_device_uuid(int ordinal);
/// Takes the UUID of a GPU or of a MIG instance. Missing before the program has initialised CUDA.
Reading<int> cuda_ordinal_of(const std::string& uuid);

struct ContextMemory {
  double free;
  double total;
};
/// Of the calling thread's context, if that is on the device with this UUID.
std::optional<ContextMemory> context_memory(const std::string& uuid);

}  // namespace gpufacts::nvidia
