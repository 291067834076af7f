#include "nvidia/driver.hpp"

#include "nvidia/cuda.hpp"
#include "nvidia/device.hpp"
#include "nvidia/diagnosis.hpp"
#include "nvidia/nvml.hpp"
#include "os/per_process.hpp"

namespace gpufacts::nvidia {
namespace {

struct Gate {
  std::shared_mutex mutex;
};

void read_versions(const FieldSet& wanted, System& system) {
  using namespace nvml;
  const auto read = [&](SystemKey key, auto ask) {
    if (wanted.has(key)) system.set(key, ask());
  };
  read("driver_version", [] { return get_text(SystemGetDriverVersion); });
  read("nvml_version", [] { return get_text(SystemGetNVMLVersion); });
  read("cuda_version", [] { return get(SystemGetCudaDriverVersion).map(cuda::version_text); });
  read("vgpu_driver_capability.heterogenous_multivGPU", [] {
    // A driver that hosts no vGPUs fails with an unknown error.
    const Reading<unsigned> is_capable = get(GetVgpuDriverCapabilities, 0U);
    return is_capable.is(Reason::driver_error) ? Reason::not_supported : is_capable;
  });
  read("driver_branch", []() -> Reading<std::string> {
    DriverBranch branch;
    const int status = call(SystemGetDriverBranch, &branch, branch.name.size());
    return status == success ? Reading<std::string>(text_in(branch.name)) : missing_for(status);
  });
}

bool any_gpu_answers() {
  const Access access;
  const unsigned count = nvml::get(nvml::DeviceGetCount_v2).value_or(0);
  for (unsigned index = 0; index < count; ++index) {
    const Reading<Device> device = Device::open({.index = index});
    if (device && !device->fault()) return true;
  }
  return false;
}

}  // namespace

Access::Access() : lock_(per_process<Gate>().mutex) {}

void enable_fast_start() { nvml::enable_fast_start(); }

DriverStart start_driver(const FieldSet& wanted) {
  nvml::Start start = nvml::start();
  const Access access;
  unsigned count = 0;
  if (start.succeeded()) start.status = nvml::call(nvml::DeviceGetCount_v2, &count);
  if (!start.succeeded()) return {.system = {}, .problem = diagnose_nvml(start, sysfs::list_cards())};
  DriverStart found;
  found.system.set("count", count);
  read_versions(wanted, found.system);
  return found;
}

unsigned driver_generation() { return nvml::start_count(); }

void restart_driver_if_down() {
  if (any_gpu_answers()) return;
  const ForkGuard fork_guard;
  const std::unique_lock alone(per_process<Gate>().mutex, std::try_to_lock);
  if (alone) nvml::restart();
}

}  // namespace gpufacts::nvidia
