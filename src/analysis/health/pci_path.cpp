#include "analysis/health/pci_path.hpp"

#include "base/format.hpp"
#include "model/advice.hpp"

namespace gpufacts::health {
namespace {

constexpr std::string_view check_the_path =
    "Have the riser, the cables and the PCIe switch on that path reseated, and reboot.";

struct LinkMeasure {
  PciKey current;
  PciKey best;
  std::string_view prefix;
};
constexpr LinkMeasure link_width{"pcie.link.width.current", "pcie.link.width.max", "x"};
constexpr LinkMeasure link_generation{"pcie.link.gen.current", "pcie.link.gen.max", "Gen"};

std::string address_of(const PciDevice& device) { return device.text("pci.bus_id").value_or("?"); }

// A switch is two bridges with no link between them, so the links join the places 0 and 1, 2 and 3, and so on.
const PciDevice* other_end_of(const PciPath& path, std::size_t place) {
  const std::size_t other = place % 2 == 0 ? place + 1 : place - 1;
  return other < path.size() ? path[other] : nullptr;
}

/// "x8 of x16", if the link at this place runs below what both its ends can do.
std::optional<std::string> shortfall_at(const PciPath& path, std::size_t place, const LinkMeasure& measure) {
  const Reading<std::int64_t> now = path[place]->integer(measure.current);
  const Reading<std::int64_t> own_best = path[place]->integer(measure.best);
  if (!now || !own_best) return std::nullopt;
  const PciDevice* other = other_end_of(path, place);
  const std::int64_t best =
      other != nullptr ? std::min(*own_best, other->integer(measure.best).value_or(*own_best)) : *own_best;
  return *now < best ? std::optional(formatted("{0}{1} of {0}{2}", measure.prefix, *now, best)) : std::nullopt;
}

}  // namespace

Ruling judge_own_link(const PciPath& path) {
  if (path.empty() || !(*path[0])[link_width.current]) return not_applicable();
  std::optional<std::string> shortfall = shortfall_at(path, 0, link_width);
  // A slower slot is no fault, and only the bridge above tells of one.
  if (!shortfall && path.size() > 1 && (*path[1])[link_generation.best])
    shortfall = shortfall_at(path, 0, link_generation);
  return shortfall ? warn("its PCIe link is " + *shortfall, advice::check_the_slot) : pass("no link is degraded");
}

Ruling judge_hops(const PciPath& path) {
  std::vector<Ruling> rulings{not_applicable()};
  for (std::size_t place = 1; place < path.size(); ++place) {
    if ((*path[place])[link_width.current]) rulings.push_back(pass("no link is degraded"));
    const std::size_t upper_end = std::min(place | 1U, path.size() - 1);
    for (const LinkMeasure& measure : {link_width, link_generation}) {
      const std::optional<std::string> shortfall = shortfall_at(path, place, measure);
      // An idle GPU slows its link down, and a guest's bridges claim more lanes than any device has.
      if (!shortfall || *path[place]->integer(measure.current) >= path[0]->integer(measure.current).value_or(0))
        continue;
      rulings.push_back(warn(
          formatted("the PCIe link at the bridge {} is {}", address_of(*path[upper_end]), *shortfall), check_the_path));
    }
  }
  return gravest(rulings);
}

Ruling judge_path_errors(const PciPath& path, const Evidence& evidence, bool is_under_load) {
  std::vector<Ruling> rulings{not_applicable()};
  for (const PciDevice* device : path) {
    const Reading<std::int64_t> fatal = device->integer("aer.fatal");
    if (fatal.is(Reason::no_permission)) rulings.push_back(skip(fatal.missing()));
    if (fatal == std::int64_t{0}) rulings.push_back(pass("no fatal PCIe error"));
    if (fatal.value_or(0) > 0) {
      rulings.push_back(warn(formatted("fatal PCIe errors at {} since boot: {}", address_of(*device), *fatal),
                             formatted("{} The reboot clears the count.", check_the_path)));
    }
    if (!is_under_load || !evidence.earlier_node) continue;
    const PciDevice* earlier = evidence.earlier_node->device(device->text("pci.bus_id"));
    const double grown = growth_of(PciKey("aer.correctable"), earlier, device).value_or(0) +
                         growth_of(PciKey("aer.nonfatal"), earlier, device).value_or(0);
    if (grown > 0)
      rulings.push_back(
          warn(formatted("new PCIe errors at {} under load: {:.0f}", address_of(*device), grown), check_the_path));
  }
  return gravest(rulings);
}

}  // namespace gpufacts::health
