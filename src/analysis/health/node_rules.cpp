#include <algorithm>

#include "analysis/health/rules.hpp"
#include "base/format.hpp"
#include "catalog/product.hpp"

namespace gpufacts::health {
namespace {

// Many servers' onboard Ethernet can do RDMA too, but is not there for the GPUs.
bool may_carry_gpu_traffic(const RdmaPort* port) {
  constexpr double least_rate = 40e9;
  return is_active(*port) && port->number("rate").value_or(least_rate) >= least_rate;
}

Ruling judge_way_to_gpu_memory(const System& system, const Gpu& gpu) {
  if (system.is_on("host.peermem")) return pass("a peer memory module is loaded");
  const Reading<bool> dma_buf = gpu.flag("cuda.dma_buf_supported");
  if (dma_buf == true) return pass("the GPUs support DMA-BUF");
  if (!system["host.peermem"]) return skip(system["host.peermem"].missing());
  if (!dma_buf.has_value() && system.flag("driver_is_open") != false)
    return skip("no peer memory module is loaded, and DMA-BUF support can only be read through CUDA");
  return warn(
      "adapters cannot reach the GPUs' memory: neither nvidia_peermem nor DMA-BUF is available",
      "Run `modprobe nvidia-peermem`, or use the open kernel module. Without it, traffic goes through the host.");
}

// A guest's IOMMU is its host's business, and a GPU that shares the CPU's address space needs translation.
bool is_translated(const Node& node, const Gpu& gpu) {
  if (!is_on_bare_metal(gpu) || gpu.is_on("c2c.mode")) return false;
  const auto translates = [&](const Reading<std::string>& bus_id) {
    const PciDevice* device = node.device(bus_id);
    return device != nullptr && device->text("iommu").value_or("").starts_with("DMA");
  };
  return translates(gpu.text("pci.bus_id")) || std::ranges::any_of(node.network_ports(), [&](const RdmaPort* port) {
           return may_carry_gpu_traffic(port) && translates(port->text("pci.bus_id"));
         });
}

Ruling judge_gpudirect(const Evidence& evidence) {
  const Snapshot& snapshot = evidence.snapshot;
  std::vector<Ruling> rulings{not_applicable()};
  if (std::ranges::none_of(snapshot.node.network_ports(), may_carry_gpu_traffic)) return rulings.front();
  for (const Gpu& gpu : snapshot.gpus) {
    // A GeForce has no GPUDirect RDMA to set up.
    if (gpu.fault() || catalog::Product::of(gpu).is_geforce()) continue;
    rulings.push_back(judge_way_to_gpu_memory(snapshot.system, gpu));
    if (!is_translated(snapshot.node, gpu)) continue;
    rulings.push_back(warn("the IOMMU translates addresses, which sends traffic between devices through the CPU",
                           "Boot with iommu=pt, or with the IOMMU off."));
  }
  Ruling ruling = gravest(rulings);
  const std::string memlock = snapshot.system.text("host.memlock").value_or("unlimited");
  if (ruling.applies && memlock != "unlimited")
    ruling.evidence += formatted("; this process may lock {} of memory, though a job's limit may differ", memlock);
  return ruling;
}

Ruling judge_host_memory(const Evidence& evidence) {
  const Reading<std::int64_t> errors = evidence.snapshot.system.integer("host.memory.errors.uncorrected");
  if (!errors) return errors.is(Reason::no_permission) ? skip(errors.missing()) : not_applicable();
  if (*errors == 0) return pass("no uncorrected error in the host's memory since boot");
  return warn(formatted("uncorrected errors in the host's memory since boot: {}", *errors),
              "Replace the memory module named in the EDAC lines of `sudo dmesg`. A reboot clears the count.");
}

}  // namespace

std::span<const HostRule> node_rules() {
  static constexpr auto rules =
      std::to_array<HostRule>({{"gpudirect", judge_gpudirect}, {"host.memory", judge_host_memory}});
  return rules;
}

}  // namespace gpufacts::health
