#pragma once

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "call.hpp"

namespace standin {

// A handle is a number that cannot be dereferenced.
inline nvmlDevice_t handle_of(Device device) {
  return reinterpret_cast<nvmlDevice_t>(static_cast<std::intptr_t>((device.gpu + 1) * 256 + device.slot + 1));
}

inline Device device_of(nvmlDevice_t handle) {
  if (handle == nullptr) die("a null handle, which can crash the real library");
  const auto number = static_cast<int>(reinterpret_cast<std::intptr_t>(handle));
  return {number / 256 - 1, number % 256 - 1};
}

struct Nvml {
  /// The process that initialised NVML. A forked child must do so again.
  static inline std::atomic<pid_t> owner{0};
  /// When it did so, in the scenario's time.
  static inline std::atomic<double> started_at{0};

  /// The first handle is the device. Later handles, numbers and enums are the inputs that rules can name.
  template <class... Parameters>
  static Call begin(const char* function, Parameters... arguments) {
    Device device;
    Inputs inputs;
    [[maybe_unused]] const auto take = [&]<class T>(T argument) {
      if constexpr (std::is_same_v<T, nvmlDevice_t>) {
        if (device.gpu >= 0) inputs.push_back(device_of(argument).gpu);
        if (device.gpu < 0) device = device_of(argument);
      } else if constexpr (!std::is_pointer_v<T>) {
        inputs.push_back(static_cast<long long>(argument));
      }
    };
    (take(arguments), ...);
    const std::string_view name = function;
    if (name == "nvmlDeviceGetHandleByIndex_v2") device.gpu = static_cast<int>(inputs.at(0));
    Call call(function, device, inputs);
    const bool needs_init = name != "nvmlInit_v2" && name != "nvmlSystemGetNVMLVersion";
    if (needs_init && owner != getpid()) throw Failure{NVML_ERROR_UNINITIALIZED};
    // After the driver is reloaded, only a new start reaches it.
    const auto reload = call.find("driver_reload");
    const bool is_cut_off = reload && started_at < std::stod(*reload) && std::stod(*reload) <= call.time();
    if (is_cut_off && needs_init && name != "nvmlShutdown") throw Failure{NVML_ERROR_UNKNOWN};
    return call;
  }
};

inline std::string supported(const std::optional<std::string>& value) {
  if (!value) throw Failure{NVML_ERROR_NOT_SUPPORTED};
  return *value;
}

inline void require_version(unsigned given, unsigned wanted) {
  if (given != wanted) throw Failure{NVML_ERROR_ARGUMENT_VERSION_MISMATCH};
}

inline void copy_text(const std::string& text, char* buffer, std::size_t size) {
  if (text.size() >= size) throw Failure{NVML_ERROR_INSUFFICIENT_SIZE};
  std::copy_n(text.c_str(), text.size() + 1, buffer);
}

}  // namespace standin

#define NVML(name, ...) STANDIN_EXPORT(standin::Nvml, name, __VA_ARGS__)
