#include "nvidia/cuda.hpp"

#include "base/format.hpp"
#include "model/reasons.hpp"

namespace gpufacts::cuda {

const Library& library() {
  static const Library& loaded = *new Library(Library::load(cuda_file));
  return loaded;
}

std::string describe(int status) {
  const char* name = nullptr;
  if (call(GetErrorName, status, &name) != success || name == nullptr) return formatted("CUDA status {}", status);
  return formatted("{} ({})", name, status);
}

Missing missing_for(int status) {
  switch (status) {
    case function_missing:
    case invalid_value: return {Reason::driver_too_old};
    case not_supported: return {Reason::not_supported};
    case not_permitted: return {Reason::no_permission};
    default: return {Reason::driver_error, describe(status)};
  }
}

std::string uuid_text(const Uuid& bytes) {
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += formatted("{:02x}", bytes[i]);
  }
  return text;
}

Reading<std::string> get_uuid(Device device) {
  const Reading<Uuid> newer = get(DeviceGetUuid_v2, device);
  return (newer.is(Reason::driver_too_old) ? get(DeviceGetUuid, device) : newer).map(uuid_text);
}

std::string version_text(int version) { return formatted("{}.{}", version / 1000, version % 1000 / 10); }

Reading<std::string> runtime_version() {
  for (const std::string& name : cuda_runtime_files()) {
    const auto get_version = Function<int*>{"cudaRuntimeGetVersion"}.in(Library::load(name.c_str()));
    if (get_version == nullptr) continue;
    int version = 0;
    if (get_version(&version) != success) return Missing{Reason::driver_error, name + " does not tell its version"};
    return version_text(version);
  }
  return unsupported("none is installed");
}

}  // namespace gpufacts::cuda
