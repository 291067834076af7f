// What CUDA says of its devices, without a context.

#include <cstdlib>
#include <cstring>

#include "cuda/api.hpp"

using namespace standin;

namespace {

// All that CUDA could see, in its order: "GPU" or "GPU.SLOT" each.
std::vector<Device> attached(const Call& call) {
  std::vector<Device> devices;
  const auto order = call.find("cuda_order");
  for (int gpu = 0; !order && gpu < call.number("gpus"); ++gpu) devices.push_back({gpu});
  for (const std::string& name : split(order.value_or(""))) {
    const auto parts = split(name, '.');
    devices.push_back({std::stoi(parts[0]), parts.size() > 1 ? std::stoi(parts[1]) : -1});
  }
  return devices;
}

// The list ends at its first item that names nothing.
std::vector<Device> visible(const Call& call) {
  std::vector<Device> all = attached(call);
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) return all;
  std::vector<Device> devices;
  for (const std::string& item : split(list, ',')) {
    const auto found = std::find_if(all.begin(), all.end(), [&](const Device& device) {
      return item == std::to_string(&device - all.data()) || call.about(device).fact("uuid").starts_with(item);
    });
    if (found == all.end()) break;
    if (std::count(devices.begin(), devices.end(), *found) > 0) throw Failure{CUDA_ERROR_INVALID_DEVICE};
    devices.push_back(*found);
  }
  return devices;
}

void load_profiler() {
  if (const char* path = std::getenv("CUDA_INJECTION64_PATH")) start_profiler(path);
}

void fill_uuid(const Call& call, CUuuid* uuid) {
  std::string digits = call.fact("uuid").substr(4);
  std::erase(digits, '-');
  for (std::size_t i = 0; i < sizeof uuid->bytes; ++i) {
    uuid->bytes[i] = static_cast<char>(std::stoi(digits.substr(2 * i, 2), nullptr, 16));
  }
}

int attribute_from_facts(const Call& call, CUdevice_attribute attribute) {
  const auto pci = split(call.fact("pci"));
  const auto word = [](const std::string& text) { return Words(text).number<int>(); };
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID: return static_cast<int>(parse_address(pci[0]).domain);
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID: return static_cast<int>(parse_address(pci[0]).bus);
    case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID: return static_cast<int>(parse_address(pci[0]).device);
    case CU_DEVICE_ATTRIBUTE_GPU_PCI_DEVICE_ID: return word(pci.at(1));
    case CU_DEVICE_ATTRIBUTE_GPU_PCI_SUBSYSTEM_ID: return word(pci.at(2));
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return word(split(call.fact("capability")).at(0));
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return word(split(call.fact("capability")).at(1));
    default: throw Failure{CUDA_ERROR_INVALID_VALUE};
  }
}

const char* error_name(CUresult status) {
  switch (status) {
    case CUDA_ERROR_NOT_INITIALIZED: return "CUDA_ERROR_NOT_INITIALIZED";
    case CUDA_ERROR_NO_DEVICE: return "CUDA_ERROR_NO_DEVICE";
    case CUDA_ERROR_SYSTEM_NOT_READY: return "CUDA_ERROR_SYSTEM_NOT_READY";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: return "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH";
    case CUDA_ERROR_OUT_OF_MEMORY: return "CUDA_ERROR_OUT_OF_MEMORY";
    case CUDA_ERROR_ECC_UNCORRECTABLE: return "CUDA_ERROR_ECC_UNCORRECTABLE";
    case CUDA_ERROR_LAUNCH_TIMEOUT: return "CUDA_ERROR_LAUNCH_TIMEOUT";
    case CUDA_ERROR_LAUNCH_FAILED: return "CUDA_ERROR_LAUNCH_FAILED";
    case CUDA_ERROR_UNKNOWN: return "CUDA_ERROR_UNKNOWN";
    default: throw Failure{CUDA_ERROR_INVALID_VALUE};
  }
}

}  // namespace

Device standin::device_at(const Call& call, int ordinal) {
  const auto devices = visible(call);
  if (ordinal < 0 || ordinal >= std::ssize(devices)) throw Failure{CUDA_ERROR_INVALID_DEVICE};
  return devices[static_cast<std::size_t>(ordinal)];
}

CUDA(cuInit, [](const Call& call, unsigned) {
  // Unlike NVML, CUDA cannot start again in the child of a process that has used it.
  if (Cuda::owner != 0 && Cuda::owner != getpid()) throw Failure{CUDA_ERROR_NOT_INITIALIZED};
  if (visible(call).empty()) throw Failure{CUDA_ERROR_NO_DEVICE};
  if (Cuda::owner.exchange(getpid()) == 0) load_profiler();
});
CUDA(cuDriverGetVersion, [](const Call& call, int* version) { *version = std::stoi(call.fact("cuda_version")); });
CUDA(cuGetErrorName, [](const Call&, CUresult status, const char** name) { *name = error_name(status); });
CUDA(cuDeviceGetCount, [](const Call& call, int* count) { *count = static_cast<int>(visible(call).size()); });
CUDA(cuDeviceGet, [](const Call&, CUdevice* device, int ordinal) { *device = ordinal; });
CUDA(cuDeviceGetName, [](const Call& call, char* name, int size, CUdevice) {
  std::strncpy(name, call.fact("name").c_str(), static_cast<std::size_t>(size));
});
CUDA(cuDeviceGetUuid,
     [](const Call& call, CUuuid* uuid, CUdevice) { fill_uuid(call.about({call.device().gpu}), uuid); });
CUDA(cuDeviceGetUuid_v2, [](const Call& call, CUuuid* uuid, CUdevice) { fill_uuid(call, uuid); });
CUDA(cuDeviceTotalMem_v2, [](const Call& call, std::size_t* total, CUdevice) { *total = memory_of(call).total; });
CUDA(cuDeviceGetAttribute, [](const Call& call, int* value, CUdevice_attribute attribute, CUdevice) {
  const auto own = call.answer();
  *value = own ? Words(*own).number<int>() : attribute_from_facts(call, attribute);
});
CUDA(cuDeviceCanAccessPeer, [](const Call& call, int* can, CUdevice from, CUdevice) {
  *can = std::stoi(call.about(device_at(call, from)).find("peer_access", {call.device().gpu}).value_or("0"));
});
