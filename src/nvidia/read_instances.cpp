#include "base/format.hpp"
#include "nvidia/probe.hpp"

namespace gpufacts {
namespace {
using namespace nvml;

Reading<unsigned> known_id(unsigned id) { return id == ~0U ? Reading<unsigned>(Reason::not_supported) : id; }

// The name has it from driver 495 on; before that the sizes must do.
Reading<std::string> profile_of(Handle instance) {
  const std::string name = get_text(DeviceGetName, instance).value_or("");
  if (const auto tag = name.find("MIG "); tag != std::string::npos) return name.substr(tag + 4);
  return get(DeviceGetAttributes_v2, instance).map([](const InstanceAttributes& sizes) {
    const std::string share = sizes.compute_slices < sizes.gpu_slices ? formatted("{}c.", sizes.compute_slices) : "";
    return formatted("{}{}g.{}gb", share, sizes.gpu_slices, (sizes.memory_mib + 1023) / 1024);
  });
}

Gpu read_instance(Handle handle, unsigned slot, const FieldSet& wanted) {
  Shared<Gpu> result;
  Probe p(handle, wanted, result);
  p.read("name", p.text(DeviceGetName));
  p.read("uuid", p.text(DeviceGetUUID));
  p.read("mig.profile", p.query(profile_of));
  p.read("mig.gpu_instance", p.call(DeviceGetGpuInstanceId), known_id);
  p.read("mig.compute_instance", p.call(DeviceGetComputeInstanceId), known_id);
  p.read("sm.count", p.call(DeviceGetAttributes_v2), &InstanceAttributes::sms);
  read_memory_use(p);
  Gpu instance = result.copy();
  instance.set("index", slot);
  instance.offer("state", "ok");
  if (wanted.overlaps(FieldSet::of(Scope::process))) instance.processes = read_processes(handle);
  return instance;
}

}  // namespace

void read_instances(nvml::Handle device, const FieldSet& wanted, Shared<Gpu>& result) {
  // Slots can be empty, or hidden from a container.
  const unsigned slots = std::min(get(DeviceGetMaxMigDeviceCount, device).value_or(0), 1024U);
  for (unsigned slot = 0; slot < slots; ++slot) {
    Handle handle = get(DeviceGetMigDeviceHandleByIndex, device, slot).value_or(nullptr);
    if (handle == nullptr) continue;
    Gpu instance = read_instance(handle, slot, wanted);
    result.update([&](Gpu& gpu) { gpu.mig.push_back(std::move(instance)); });
  }
}

}  // namespace gpufacts
