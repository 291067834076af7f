#pragma once

#include <array>
#include <optional>
#include <string>
#include <tuple>

#include <gpufacts/reading.hpp>

#include "nvidia/handles.hpp"
#include "os/library.hpp"

// The part of the CUDA driver API that we use. tests/unit/abi_test.cpp holds it against NVIDIA's header.
namespace gpufacts::cuda {

using Device = int;
using Context = nvidia::ContextHandle;
using Module = struct ModuleTag*;
using Kernel = struct KernelTag*;
using Event = nvidia::EventHandle;
using Stream = nvidia::StreamHandle;
using Graph = struct GraphTag*;
using Address = unsigned long long;
using Uuid = std::array<unsigned char, 16>;

enum Status : int {
  function_missing = -1,  // ours
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  stub_library = 34,
  no_device = 100,
  invalid_device = 101,
  unsupported_ptx_version = 222,
  invalid_handle = 400,
  not_ready = 600,
  not_permitted = 800,
  not_supported = 801,
  system_not_ready = 802,
  driver_mismatch = 803,
  compatibility_not_supported = 804,
  capture_implicit = 906,
  unknown_error = 999,
};

inline constexpr int relaxed_capture_mode = 2;
inline constexpr int not_capturing = 0;
inline constexpr std::uintptr_t legacy_stream = 1;
inline constexpr unsigned blocking_stream = 0;
inline constexpr unsigned non_blocking_stream = 1;
inline constexpr unsigned event_without_timing = 2;

#define CUDA_FUNCTION(name, ...) inline constexpr Function<__VA_ARGS__> name{"cu" #name};
#include "nvidia/cuda_functions.def"
#undef CUDA_FUNCTION

/// Loads the library, without initialising CUDA.
const Library& library();

template <class... Parameters>
int call(Function<Parameters...> function, std::type_identity_t<Parameters>... arguments) {
  const auto pointer = function.in(library());
  return pointer != nullptr ? pointer(arguments...) : function_missing;
}

/// "CUDA_ERROR_UNKNOWN (999)", or only the number where the driver has no name for it.
std::string describe(int status);
Missing missing_for(int status);

/// Calls a function whose first parameter is its output.
template <class Output, class... Inputs>
Reading<Output> get(Function<Output*, Inputs...> function, std::type_identity_t<Inputs>... inputs) {
  Output output{};
  const int status = call(function, &output, inputs...);
  if (status != success) return missing_for(status);
  return output;
}

/// In NVML's form, without the "GPU-" or "MIG-" before it. A MIG instance gives its own.
Reading<std::string> get_uuid(Device device);
std::string uuid_text(const Uuid& bytes);
/// 13000 is "13.0".
std::string version_text(int version);
/// The version of the libcudart that a program would load.
Reading<std::string> runtime_version();

}  // namespace gpufacts::cuda
