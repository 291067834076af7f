#include "collect/read_node.hpp"

#include <map>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "catalog/links.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/sysfs.hpp"

namespace gpufacts {
namespace {

using sysfs::leading_number;

/// Of a text such as "4: ACTIVE".
std::string state_word(const std::string& text) { return std::string(trim(split(text, ':').back())); }

Reading<double> number_in(const std::string& path) { return read_line(path).map(leading_number); }

struct PortPlace {
  std::string adapter;
  std::string adapter_folder;
  std::string number;

  [[nodiscard]] std::string file(std::string_view name) const {
    return formatted("{}/ports/{}/{}", adapter_folder, number, name);
  }
};

std::vector<PortPlace> list_ports() {
  std::vector<PortPlace> places;
  const std::string adapters = system_path("/sys/class/infiniband/");
  for (const std::string& adapter : list_directory(adapters).value_or({})) {
    for (const std::string& number : list_directory(adapters + adapter + "/ports").value_or({})) {
      if (parse_integer(number)) places.push_back({adapter, adapters + adapter, number});
    }
  }
  // So that mlx5_10 follows mlx5_9.
  std::ranges::sort(places, {}, [](const PortPlace& place) {
    const std::string stem = place.adapter.substr(0, place.adapter.find_last_not_of("0123456789") + 1);
    return std::tuple(stem, place.adapter.size(), place.adapter, parse_integer(place.number));
  });
  return places;
}

std::optional<PciAddress> address_of(const PortPlace& place) {
  return PciAddress::parse(base_name(resolved_path(place.adapter_folder + "/device")));
}

std::string_view role_of(const PortPlace& place) {
  if (place.adapter.starts_with("smi")) return "management";
  if (contains(resolved_path(place.adapter_folder), "/devices/virtual/")) return "software";
  if (read_link(place.adapter_folder + "/device/physfn")) return "virtual";
  const std::vector<std::string> counters = list_directory(place.file("hw_counters")).value_or({});
  const auto is_a_representors = [](const std::string& counter) { return counter.starts_with("vport_"); };
  return place.number != "1" && std::ranges::any_of(counters, is_a_representors) ? "representor" : "physical";
}

RdmaPort read_port(const PortPlace& place, const FieldSet& wanted) {
  RdmaPort port;
  port.set("adapter", place.adapter);
  port.set("port", *parse_integer(place.number));
  port.set("role", role_of(place));
  port.set("state", read_line(place.file("state")).map(state_word));
  port.set("phys_state", read_line(place.file("phys_state")).map(state_word));
  port.set("link_layer", read_line(place.file("link_layer")));
  // A port without a link gives a rate all the same.
  const bool has_link = port.text("state") != std::string("DOWN");
  port.set("rate", has_link ? number_in(place.file("rate")).map([](double gigabits) { return 1e9 * gigabits; })
                            : Missing{Reason::no_data, "the link is down"});
  port.set("board_id", read_line(place.adapter_folder + "/board_id"));
  port.set("fw_ver", read_line(place.adapter_folder + "/fw_ver"));
  const std::optional<PciAddress> address = address_of(place);
  port.set("pci.bus_id", address ? to_value(address->text()) : Reason::not_supported);

  for (const Field* counter : wanted.members()) {
    if (counter->scope != Scope::rdma_port || !counter->is(moving)) continue;
    // Each is a call into the firmware, and a host can have a thousand virtual functions.
    Reading<double> count = Missing{Reason::not_read, "it is not a physical port"};
    if (is_physical(port)) count = number_in(place.file(formatted("counters/{}", counter->name)));
    if (count.is(Reason::not_supported)) count = number_in(place.file(formatted("hw_counters/{}", counter->name)));
    port.put(*counter, to_value(count));
  }
  return port;
}

// An HGX board from the B200 on reaches its NVSwitches through an adapter with four slow InfiniBand functions, which no
// card for a network has. The mark that NVIDIA's own tools go by can be read only by root.
void mark_ports_of_nvswitches(Node& node) {
  constexpr std::size_t most_ports_of_a_card = 2;
  constexpr double rate_of_the_bridge = 100e9;
  std::map<PciAddress, std::vector<RdmaPort*>> by_card;
  for (RdmaPort& port : node.rdma_ports) {
    const std::optional<PciAddress> address = pci_address_of(port);
    const bool fits = is_physical(port) && port.text("link_layer") == std::string("InfiniBand") &&
                      port.integer("port") == 1 && port.number("rate").value_or(0) <= rate_of_the_bridge;
    if (address && fits) by_card[address->without_function()].push_back(&port);
  }
  for (const auto& [card, ports] : by_card) {
    if (ports.size() <= most_ports_of_a_card) continue;
    for (RdmaPort* port : ports) port->set("role", "management");
  }
}

/// The last line of such a file is like "TOTAL_ERR_COR 12".
Reading<double> aer_total(const std::string& text) {
  const std::size_t total = text.find("TOTAL_ERR_");
  if (total == std::string::npos) return Reason::not_supported;
  return leading_number(std::string(split(split(std::string_view(text).substr(total), '\n')[0], ' ').back()));
}

PciDevice read_device(const PciAddress& address) {
  const auto attribute = [&](std::string_view name) { return sysfs::attribute(address, name); };
  const auto generation = [&](std::string_view name) {
    return attribute(name).map(leading_number).map(catalog::pcie_generation);
  };
  const auto within = [&](std::string_view name, double least, double most) -> Reading<double> {
    const Reading<double> number = attribute(name).map(leading_number);
    return number && (*number < least || *number > most) ? Reason::not_supported : number;
  };
  constexpr double most_lanes = 32;
  const sysfs::Ancestry ancestry = sysfs::ancestry_of(address);
  PciDevice device;
  device.set("pci.bus_id", address.text());
  device.set("parent", ancestry.bridges.empty() ? to_value(unsupported("no bridge is above it"))
                                                : to_value(ancestry.bridges.front().text()));
  device.set("root", ancestry.root);
  device.set("numa_node", within("numa_node", 0, std::numeric_limits<int>::max()));
  device.set("pcie.link.gen.current", generation("current_link_speed"));
  device.set("pcie.link.gen.max", generation("max_link_speed"));
  device.set("pcie.link.width.current", within("current_link_width", 1, most_lanes));
  device.set("pcie.link.width.max", within("max_link_width", 1, most_lanes));
  device.set("aer.correctable", attribute("aer_dev_correctable").map(aer_total));
  device.set("aer.nonfatal", attribute("aer_dev_nonfatal").map(aer_total));
  device.set("aer.fatal", attribute("aer_dev_fatal").map(aer_total));
  device.set("iommu", attribute("iommu_group/type"));
  return device;
}

std::set<PciAddress> devices_on_paths(const Node& node) {
  std::vector<PciAddress> ends;
  for (const sysfs::Card& card : sysfs::list_cards()) {
    if (card.kernel_driver == "nvidia") ends.push_back(card.address);
  }
  for (const RdmaPort* port : node.network_ports()) {
    if (const auto address = pci_address_of(*port)) ends.push_back(*address);
  }
  std::set<PciAddress> all(ends.begin(), ends.end());
  for (const PciAddress& end : ends) {
    for (const PciAddress& bridge : sysfs::ancestry_of(end).bridges) all.insert(bridge);
  }
  return all;
}

Reading<double> memory_errors(std::string_view file) {
  const std::string controllers = system_path("/sys/devices/system/edac/mc/");
  Reading<double> sum = unsupported("the kernel has no EDAC driver for this memory");
  for (const std::string& name : list_directory(controllers).value_or({})) {
    if (!name.starts_with("mc")) continue;
    const Reading<double> count = number_in(formatted("{}{}/{}", controllers, name, file));
    if (!count) return count;
    sum = sum.value_or(0) + *count;
  }
  return sum;
}

// The first three are where NCCL looks.
Reading<bool> has_peer_memory_module() {
  constexpr std::array folders{"/sys/module/nvidia_peermem", "/sys/kernel/mm/memory_peers/nv_mem",
                               "/sys/kernel/mm/memory_peers/nv_mem_nc", "/sys/module/efa_nv_peermem"};
  if (std::ranges::any_of(folders, [](const char* folder) { return list_directory(system_path(folder)).has_value(); }))
    return true;
  // A sandbox may show no modules at all.
  return list_directory(system_path("/sys/module/nvidia")).map([](const auto&) { return false; });
}

Reading<std::string> memlock_in(const std::string& limits) {
  constexpr std::string_view label = "Max locked memory";
  const std::size_t row = limits.find(label);
  if (row == std::string::npos) return Reason::not_supported;
  const std::string_view soft_limit = split(trim(std::string_view(limits).substr(row + label.size())), ' ')[0];
  const auto bytes = parse_integer(soft_limit);
  return bytes ? display(*bytes, Unit::bytes) : std::string(soft_limit);
}

}  // namespace

void read_node(const FieldSet& wanted, Shared<Node>& result) {
  for (const PortPlace& place : list_ports()) {
    result.update([port = read_port(place, wanted)](Node& node) { node.rdma_ports.push_back(port); });
  }
  result.update(mark_ports_of_nvswitches);
  for (const PciAddress& address : devices_on_paths(result.copy())) {
    result.update([device = read_device(address)](Node& node) { node.pci_devices.push_back(device); });
  }
}

void read_host_hardware(System& system, const FieldSet& wanted) {
  const auto read = [&](SystemKey key, const auto& source) {
    if (wanted.has(key)) why_no_sysfs() ? system.set(key, *why_no_sysfs()) : system.set(key, source());
  };
  read("count.nvswitches", sysfs::count_nvswitches);
  read("count.rdma_ports", [] { return list_ports().size(); });
  read("driver_is_open", sysfs::kernel_module_is_open);
  read("host.peermem", has_peer_memory_module);
  read("host.memlock", [] { return read_file(system_path("/proc/self/limits")).map(memlock_in); });
  read("host.memory.errors.corrected", [] { return memory_errors("ce_count"); });
  read("host.memory.errors.uncorrected", [] { return memory_errors("ue_count"); });
}

}  // namespace gpufacts
