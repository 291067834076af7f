#include "collect/read_host.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/time.hpp"
#include "catalog/chips.hpp"
#include "collect/host_load.hpp"
#include "collect/read_node.hpp"
#include "nvidia/read_cuda.hpp"
#include "os/environment.hpp"
#include "os/host.hpp"
#include "os/processes.hpp"

namespace gpufacts {
namespace {

std::string vendor_name(unsigned vendor_id) {
  switch (vendor_id) {
    case nvidia_vendor_id: return "NVIDIA";
    case 0x1002: return "AMD";
    case 0x8086: return "Intel";
    case 0x1A03: return "ASPEED";
    case 0x102B: return "Matrox";
    case 0x15AD: return "VMware";
    case 0x1414: return "Microsoft";
    case 0x1D0F: return "Amazon";
    case 0x1234: return "QEMU";
    case 0x1AF4:
    case 0x1B36: return "Red Hat";
    default: return formatted("vendor {:04X}", vendor_id);
  }
}

const catalog::Chip* chip_of(const sysfs::Card& card) {
  return card.is_nvidia() ? catalog::chip_with_device_id(card.device_id) : nullptr;
}

std::string card_name(const sysfs::Card& card) {
  const catalog::Chip* chip = chip_of(card);
  const std::string fallback = chip != nullptr ? std::string(chip->name) : formatted("device {:04X}", card.device_id);
  return vendor_name(card.vendor_id) + " " + sysfs::listed_name(card.vendor_id, card.device_id).value_or(fallback);
}

OtherDevice describe(const sysfs::Card& card) {
  OtherDevice device;
  device.set("name", card_name(card));
  device.set("vendor", vendor_name(card.vendor_id));
  device.set("pci.bus_id", card.address.text());
  device.set("pci.device_id", card.id_text());
  device.set("kernel_driver", card.kernel_driver.empty() ? "none" : card.kernel_driver);
  if (const catalog::Chip* chip = chip_of(card)) {
    device.set("chip", chip->name);
    device.set("architecture", chip->architecture());
  }
  device.fill(Scope::other_device, FieldSet::of(Scope::other_device), {Reason::not_in_catalogue});
  return device;
}

}  // namespace

void read_host(System& system, const Request& request) {
  const FieldSet& wanted = request.fields;
  if (const auto names = host_names()) {
    system.set("host.name", request.host_name.value_or(names->host));
    system.set("host.kernel", names->kernel);
    system.set("host.architecture", names->architecture);
  }
  system.set("process_name", program_name());
  system.set("timestamp", utc_timestamp(wall_time()));
  if (wanted.has(SystemKey("host.confined"))) system.set("host.confined", may_hide_gpus());
  if (wanted.has(SystemKey("count.on_bus")) && why_no_sysfs()) {
    system.set("count.on_bus", *why_no_sysfs());
  } else if (wanted.has(SystemKey("count.on_bus"))) {
    const std::vector<sysfs::Card> cards = sysfs::list_cards();
    system.set("count.on_bus", std::count_if(cards.begin(), cards.end(),
                                             [](const sysfs::Card& card) { return card.kernel_driver == "nvidia"; }));
  }
  if (wanted.has(SystemKey("cuda_runtime_version"))) system.set("cuda_runtime_version", cuda_runtime_version());
  if (wanted.overlaps(HostLoad::fields)) HostLoad().read(system);
  read_host_hardware(system, wanted);
}

std::vector<OtherDevice> describe_other_cards(const std::vector<sysfs::Card>& cards, const std::vector<Gpu>& gpus,
                                              bool driver_works) {
  std::vector<OtherDevice> devices;
  for (const sysfs::Card& card : cards) {
    const bool is_listed =
        std::any_of(gpus.begin(), gpus.end(), [&](const Gpu& gpu) { return pci_address_of(gpu) == card.address; });
    if (!is_listed && !(driver_works && card.kernel_driver == "nvidia")) devices.push_back(describe(card));
  }
  return devices;
}

std::vector<Gpu> describe_if_asleep(const std::vector<sysfs::Card>& cards, const FieldSet& wanted) {
  std::vector<Gpu> gpus;
  bool any_is_asleep = false;
  for (const sysfs::Card& card : cards) {
    if (!card.is_nvidia() || !(card.kernel_driver == "nvidia" || card.kernel_driver.empty())) continue;
    any_is_asleep |= card.is_suspended;
    const Missing why =
        card.is_suspended ? Missing{Reason::suspended} : Missing{Reason::not_read, "that would wake another GPU"};
    Gpu& gpu = gpus.emplace_back();
    gpu.set("index", gpus.size() - 1);  // NVML counts in the order of the bus too
    gpu.set("state", card.is_suspended ? "suspended" : "ok");
    gpu.set("name", card_name(card));
    gpu.set("pci.bus_id", card.address.text());
    gpu.set("pci.device_id", card.id_text());
    gpu.fill(Scope::gpu, wanted, why);
    gpu.processes = why;
  }
  return any_is_asleep ? gpus : std::vector<Gpu>{};
}

CudaEnvironment cuda_environment() {
  return {.visible_devices = environment_variable("CUDA_VISIBLE_DEVICES"),
          .device_order = environment_variable("CUDA_DEVICE_ORDER")};
}

}  // namespace gpufacts
