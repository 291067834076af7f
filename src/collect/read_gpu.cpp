#include "collect/read_gpu.hpp"

#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "nvidia/activity.hpp"
#include "nvidia/nvml_queries.hpp"
#include "nvidia/probe.hpp"
#include "os/procfs.hpp"

namespace gpufacts {
namespace {
using namespace nvml;

Reading<std::vector<Process>> read_processes(Handle device) {
  constexpr std::array<std::pair<ProcessList, std::string_view>, 3> lists{
      {{ProcessList::compute, "compute"}, {ProcessList::graphics, "graphics"}, {ProcessList::mps, "mps"}}};
  std::vector<Process> processes;
  std::map<unsigned, std::size_t> place_of_pid;
  std::optional<Missing> no_list;
  for (const auto& [list, type] : lists) {
    const auto records = get_processes(device, list);
    if (!records && list == ProcessList::compute) no_list = records.missing();
    for (const ProcessV2& record : records.value_or({})) {
      // Two records in one list are two processes, even where a sandbox gives both the same PID.
      const auto known = place_of_pid.find(record.pid);
      const std::string types = known != place_of_pid.end() ? *processes[known->second].text("type") : "";
      if (types.empty() || contains(types, type)) {
        place_of_pid[record.pid] = processes.size();
        processes.emplace_back().set("pid", record.pid);
        processes.back().set("type", type);
        procfs::describe(processes.back());
      } else {
        processes[known->second].set("type", formatted("{}+{}", types, type));
      }
      const bool is_known = record.used_memory != unknown_amount;
      processes[place_of_pid[record.pid]].offer("used_memory",
                                                is_known ? Reading<u64>(record.used_memory) : Reason::not_supported);
    }
  }
  if (no_list && processes.empty()) return *no_list;
  return processes;
}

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

Gpu read_instance(Handle handle, unsigned slot, const Request& request) {
  Shared<Gpu> result;
  Probe p(handle, request.fields, result);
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
  if (request.wants(Scope::process)) instance.processes = read_processes(handle);
  return instance;
}

void read_instances(Handle device, const Request& request, Shared<Gpu>& result) {
  // Slots can be empty, or hidden from a container.
  const unsigned slots = std::min(get(DeviceGetMaxMigDeviceCount, device).value_or(0), 1024U);
  for (unsigned slot = 0; slot < slots; ++slot) {
    Handle handle = get(DeviceGetMigDeviceHandleByIndex, device, slot).value_or(nullptr);
    if (handle == nullptr) continue;
    Gpu instance = read_instance(handle, slot, request);
    result.update([&](Gpu& gpu) { gpu.mig.push_back(std::move(instance)); });
  }
}

bool lacks_memory_figures(const Gpu& gpu) {
  return std::any_of(gpu.entries().begin(), gpu.entries().end(), [](const Record::Entry& entry) {
    return entry.field->group == "Memory" && entry.reading.is(Reason::not_supported);
  });
}

// NVML lists an instance's processes under the whole GPU too.
std::vector<Process> outside_instances(std::vector<Process> processes, const std::vector<Gpu>& instances) {
  for (const Gpu& instance : instances) {
    for (const Process& inside : instance.processes.value_or({})) {
      std::erase_if(processes, [&](const Process& process) { return process["pid"] == inside["pid"]; });
    }
  }
  return processes;
}

}  // namespace

void read_gpu(unsigned index, const Request& request, Shared<Gpu>& result) {
  result.update([&](Gpu& gpu) { gpu.set("index", index); });
  Reading<Handle> device = get(DeviceGetHandleByIndex_v2, index);
  if (device && *device == nullptr) device = Missing{Reason::driver_error, "NVML gave no handle"};
  if (!device) {
    result.update([&](Gpu& gpu) {
      gpu.set("uuid", device.missing());
      gpu.set_fault(device.missing());
    });
    return;
  }

  Probe probe(*device, request.fields, result);
  read_identifiers(probe);
  if (!request.selection.names_instances() && !request.selection.includes(result.copy())) return;
  read_operation(probe);
  read_hardware(probe);
  read_errors(probe);
  read_connections(probe);
  if (probe.has_lost_the_gpu()) return;
  if (lacks_memory_figures(result.copy())) {
    // The chip tells whether that is because it shares the host's memory.
    constexpr FieldSet chip_id{"pci.device_id"};
    Probe chip_probe(*device, chip_id, result);
    read_identifiers(chip_probe);
  }
  if (request.fields.overlaps(activity_fields())) {
    const Gpu rates = watch_activity(*device, request.fields);
    result.update([&](Gpu& gpu) {
      for (const auto& [field, reading] : rates.entries()) gpu.put(*field, reading);
    });
  }

  const bool may_have_instances =
      request.fields.has(GpuKey("mig.profile")) && result.copy().flag("mig.mode.current").value_or(true);
  if (may_have_instances) read_instances(*device, request, result);
  if (!request.wants(Scope::process)) return;
  const auto processes = read_processes(*device);
  result.update([&](Gpu& gpu) {
    gpu.processes = processes.map([&](const auto& all) { return outside_instances(all, gpu.mig); });
    if (processes.is(Reason::gpu_lost)) gpu.set_fault(processes.missing());
  });
}

}  // namespace gpufacts
