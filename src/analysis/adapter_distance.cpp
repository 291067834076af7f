#include "analysis/adapter_distance.hpp"

#include <algorithm>

namespace gpufacts {
namespace {

constexpr std::array<std::string_view, 5> path_names{"PIX", "PXB", "PHB", "NODE", "SYS"};
enum PathKind : std::size_t { one_switch, switches, host_bridge, numa_node, across_nodes };

/// The kind of path, then the bridges on it.
using Distance = std::pair<PathKind, std::ptrdiff_t>;

std::optional<Distance> distance_between(const std::vector<const PciDevice*>& one,
                                         const std::vector<const PciDevice*>& other) {
  if (one.empty() || other.empty()) return std::nullopt;
  const auto meeting = std::ranges::find_first_of(one, other);
  if (meeting != one.end()) {
    // A device hangs from a switch's lower bridge, and that from its upper one.
    constexpr std::ptrdiff_t steps_within_a_switch = 4;
    const std::ptrdiff_t steps = (meeting - one.begin()) + (std::ranges::find(other, *meeting) - other.begin());
    return Distance{steps <= steps_within_a_switch ? one_switch : switches, steps};
  }
  const PciDevice& a = *one.front();
  const PciDevice& b = *other.front();
  if (a["root"] && a["root"] == b["root"]) return Distance{host_bridge, 0};
  if (!a["numa_node"] || !b["numa_node"]) return std::nullopt;
  return Distance{a["numa_node"] == b["numa_node"] ? numa_node : across_nodes, 0};
}

}  // namespace

Reading<NearestPorts> nearest_ports(const Node& node, const Gpu& gpu) {
  if (!gpu["pci.bus_id"]) return gpu["pci.bus_id"].missing();
  std::vector<const RdmaPort*> ports = node.network_ports();
  const auto is_inactive = [](const RdmaPort* port) { return !is_active(*port); };
  if (!std::ranges::all_of(ports, is_inactive)) std::erase_if(ports, is_inactive);

  const std::vector<const PciDevice*> from_gpu = node.path_from(gpu.text("pci.bus_id"));
  std::map<Distance, std::vector<const RdmaPort*>> by_distance;
  for (const RdmaPort* port : ports) {
    const auto distance = distance_between(from_gpu, node.path_from(port->text("pci.bus_id")));
    if (distance) by_distance[*distance].push_back(port);
  }
  if (by_distance.empty()) return unsupported("the kernel does not report where the adapters are attached");
  const auto& [distance, nearest] = *by_distance.begin();
  return NearestPorts{.ports = nearest, .path = path_names.at(distance.first)};
}

}  // namespace gpufacts
