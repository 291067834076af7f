#include <algorithm>
#include <set>

#include "analysis/health/pci_path.hpp"
#include "analysis/health/rules.hpp"
#include "base/format.hpp"
#include "base/pci.hpp"
#include "base/text.hpp"
#include "catalog/links.hpp"

namespace gpufacts::health {
namespace {

constexpr std::string_view check_the_cable = "Have its cable, its transceivers and the switch's port checked.";
constexpr std::string_view look_for_its_driver = "Look for its driver's lines in `sudo dmesg`.";
constexpr std::size_t most_spare_cards = 2;

using Ports = std::vector<const RdmaPort*>;

Ports physical_ports(const Evidence& evidence) {
  Ports ports = evidence.snapshot.node.network_ports();
  std::erase_if(ports, [](const RdmaPort* port) { return !is_physical(*port); });
  return ports;
}

bool is_disabled(const RdmaPort& port) { return port.text("phys_state") == std::string("Disabled"); }

// A card shows as one adapter with several ports, or as an adapter for each of its PCI functions.
std::string card_of(const RdmaPort& port) {
  const std::optional<PciAddress> address = pci_address_of(port);
  return address ? address->without_function().text() : port.text("adapter").value_or("");
}

bool have_one_place_on_their_cards(const RdmaPort& one, const RdmaPort& other) {
  const auto function_of = [](const RdmaPort& port) { return pci_address_of(port).value_or(PciAddress()).function; };
  return one["port"] == other["port"] && function_of(one) == function_of(other);
}

bool are_of_a_kind(const RdmaPort& one, const RdmaPort& other) {
  return one["board_id"] == other["board_id"] && one["link_layer"] == other["link_layer"];
}

// Many machines have a spare Ethernet card, or cable only one port of each card.
bool may_be_unused(const RdmaPort& port, const Ports& ports) {
  bool is_beside_an_active_one = false;
  std::set<std::string> cards_of_its_kind;
  for (const RdmaPort* other : ports) {
    if (are_of_a_kind(port, *other)) cards_of_its_kind.insert(card_of(*other));
    if (!is_active(*other)) continue;
    if (are_of_a_kind(port, *other) && have_one_place_on_their_cards(port, *other)) return false;
    is_beside_an_active_one |= card_of(*other) == card_of(port);
  }
  const bool is_infiniband = port.text("link_layer") == std::string("InfiniBand");
  return is_beside_an_active_one || (!is_infiniband && cards_of_its_kind.size() <= most_spare_cards);
}

std::string state_of(const RdmaPort& port) {
  return formatted("{} is {} ({})", port_name(port), port.text("state").value_or("unreadable"),
                   port.text("phys_state").value_or("?"));
}

Ruling judge_inactive_port(const RdmaPort& port) {
  if (!port["state"]) return warn(state_of(port), look_for_its_driver);
  if (port.text("phys_state") == std::string("LinkUp"))
    return warn(state_of(port), "Its link is up, but no subnet manager has set it up. Make sure that one is running.");
  return warn(state_of(port), formatted("{} If it is meant to be unused, disable it.", check_the_cable));
}

Ruling judge_port_count(const Ports& ports, std::optional<std::int64_t> expected) {
  if (ports.empty() && !expected) return not_applicable();
  std::vector<std::string> inactive;
  for (const RdmaPort* port : ports) {
    if (!is_active(*port)) inactive.push_back(state_of(*port));
  }
  const std::int64_t active = std::ssize(ports) - std::ssize(inactive);
  const std::string tally = formatted("{} of {} active", active, counted(ports.size(), "RDMA port"));
  if (active >= expected.value_or(0)) return pass(tally);
  const std::string shortfall = formatted("{}, but {} expected", tally, *expected);
  if (inactive.empty())
    return fail(shortfall, "Look for the missing adapters in `lspci`, and for their driver in `sudo dmesg`.");
  return fail(formatted("{}: {}", shortfall, join(inactive, ", ")),
              "Have the cables of those ports checked, and make sure that a subnet manager is running.");
}

Ruling judge_ports(const Evidence& evidence) {
  const Node& node = evidence.snapshot.node;
  const std::optional<std::int64_t> expected = evidence.criteria.expected_nics;
  const Reading<std::int64_t> listed = evidence.snapshot.system.integer("count.rdma_ports");
  if (listed.is(Reason::timed_out))
    return warn("an adapter or a PCI device did not answer in time", look_for_its_driver);
  if (node.rdma_ports.empty() && listed != std::int64_t{0})
    return expected ? skip(why_missing(listed).value_or(Missing{Reason::not_in_file})) : not_applicable();

  std::vector<Ruling> rulings{judge_port_count(node.network_ports(), expected)};
  const Ports ports = physical_ports(evidence);
  for (const RdmaPort* port : ports) {
    if (!is_active(*port) && !is_disabled(*port) && !may_be_unused(*port, ports))
      rulings.push_back(judge_inactive_port(*port));
  }
  return gravest(rulings);
}

Ruling judge_rate(const RdmaPort& port, const Ports& kind) {
  double fastest = 0;
  for (const RdmaPort* other : kind) {
    if (is_active(*other)) fastest = std::max(fastest, other->number("rate").value_or(0));
  }
  if (!is_active(port) || !port["rate"]) return not_applicable();
  if (*port.number("rate") >= fastest) return pass("adapters of the same model have the same rate");
  return warn(formatted("{} runs at {}, but others of its model run at {}", port_name(port), *port.shown("rate"),
                        display(fastest, Unit::bits_per_second)),
              check_the_cable);
}

Ruling judge_firmware(const RdmaPort& port, const Ports& kind) {
  const Reading<std::string> own = port.text("fw_ver");
  if (!own) return not_applicable();
  std::map<std::string, int> counts;
  for (const RdmaPort* other : kind) {
    if (const auto firmware = other->text("fw_ver")) ++counts[*firmware];
  }
  const std::string& usual =
      std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
  if (*own == usual) return pass("adapters of the same model have the same firmware");
  return warn(
      formatted("{} has firmware {}, but others of its model have {}", port.text("adapter").value_or("?"), *own, usual),
      "Install the same firmware on all of them.");
}

Ruling judge_port_likeness(const Evidence& evidence) {
  const Ports ports = physical_ports(evidence);
  std::vector<Ruling> rulings{not_applicable()};
  for (const RdmaPort* port : ports) {
    Ports kind = ports;
    std::erase_if(kind, [&](const RdmaPort* other) { return !are_of_a_kind(*port, *other); });
    if ((*port)["board_id"] && kind.size() > 1)
      rulings.insert(rulings.end(), {judge_rate(*port, kind), judge_firmware(*port, kind)});
  }
  return gravest(rulings);
}

struct PortCounter {
  PortKey key;
  /// It may grow by this much in this long, and in any shorter time.
  double allowed = 0;
  double seconds = 1;
};

// The limits are those of NVIDIA's NVSentinel.
constexpr auto port_counters = std::to_array<PortCounter>({
    {"link_downed"},
    {"excessive_buffer_overrun_errors"},
    {"local_link_integrity_errors"},
    {"link_error_recovery", 5, 60},
    {"port_rcv_errors", 10, 1},
});

// A fast card often sits in a lesser slot that is still more than its ports can fill.
bool has_room_on_its_link(const RdmaPort& port, const PciPath& path, const Ports& ports) {
  if (path.empty() || !port["rate"]) return false;
  double bits_per_second = 0;
  for (const RdmaPort* other : ports) {
    if (card_of(*other) == card_of(port)) bits_per_second += other->number("rate").value_or(0);
  }
  const Reading<double> of_the_link =
      combine(path.front()->integer("pcie.link.gen.current"), path.front()->integer("pcie.link.width.current"),
              catalog::pcie_bytes_per_second);
  return of_the_link.value_or(0) >= bits_per_second / 8;
}

Ruling judge_adapter_paths(const Evidence& evidence) {
  std::vector<Ruling> rulings{not_applicable()};
  const Ports ports = physical_ports(evidence);
  for (const RdmaPort* port : ports) {
    if (!is_active(*port)) continue;
    const PciPath path = evidence.snapshot.node.path_from(port->text("pci.bus_id"));
    const Ruling of_own_link = has_room_on_its_link(*port, path, ports)
                                   ? pass("the adapters' PCIe links are fast enough for their ports")
                                   : judge_own_link(path);
    for (Ruling ruling : {of_own_link, judge_hops(path), judge_path_errors(path, evidence, false)}) {
      if (ruling.verdict == Verdict::warn)
        ruling.evidence = port->text("adapter").value_or("?") + ": " + ruling.evidence;
      rulings.push_back(ruling);
    }
  }
  return gravest(rulings);
}

}  // namespace

Ruling judge_port_errors(const Evidence& evidence) {
  std::vector<Ruling> rulings{not_applicable()};
  const double seconds = evidence.seconds_between;
  for (const RdmaPort* port : physical_ports(evidence)) {
    const RdmaPort* earlier = evidence.earlier_node ? evidence.earlier_node->port_like(*port) : nullptr;
    for (const auto& [key, allowed, in_seconds] : port_counters) {
      const Field& counter = key;
      const Reading<double> grown = growth_of(counter, earlier, port);
      if (!grown) {
        rulings.push_back(skip(grown.missing()));
      } else if (*grown <= allowed * std::max(1.0, seconds / in_seconds)) {
        rulings.push_back(pass(formatted("no port exceeded its error limits in {:.1f} s", seconds)));
      } else {
        rulings.push_back(
            warn(formatted("{}: {} grew by {:.0f} in {:.1f} s", port_name(*port), counter.name, *grown, seconds),
                 check_the_cable));
      }
    }
  }
  return gravest(rulings);
}

std::span<const HostRule> rdma_rules() {
  static constexpr auto rules = std::to_array<HostRule>({
      {"rdma.ports", judge_ports},
      {"rdma.siblings", judge_port_likeness},
      {"rdma.errors", judge_port_errors},
      {"rdma.pcie", judge_adapter_paths},
  });
  return rules;
}

}  // namespace gpufacts::health
