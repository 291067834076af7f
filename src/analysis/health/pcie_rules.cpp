#include <algorithm>

#include "analysis/health/pci_path.hpp"
#include "analysis/health/rules.hpp"
#include "base/format.hpp"
#include "catalog/boards.hpp"
#include "catalog/links.hpp"
#include "model/advice.hpp"

namespace gpufacts::health {
namespace {

/// PCIe allows one wrong bit in 10^12, which is this many a minute for each GT/s of each lane.
constexpr double allowed_replays = 0.06;
/// Clouds often wire a card for this many lanes, but never for fewer.
constexpr std::int64_t lanes_of_a_half_slot = 8;
constexpr std::int64_t lanes_of_a_quarter_slot = 4;

// Such a GPU has a PCIe link of a lane or two, for control alone.
std::optional<Ruling> unless_pcie_carries_its_data(const Gpu& gpu) {
  return gpu.is_on("c2c.mode") ? std::optional(skip("its data goes over a chip-to-chip link")) : std::nullopt;
}

PciPath path_of(const Subject& subject) {
  return subject.evidence.snapshot.node.path_from(subject.gpu.text("pci.bus_id"));
}

Ruling judge_path(const Subject& subject) {
  return subject.gpu.is_on("c2c.mode") ? not_applicable() : judge_hops(path_of(subject));
}

Ruling judge_pcie_errors(const Subject& subject) {
  return judge_path_errors(path_of(subject), subject.evidence, subject.is_under_load());
}

}  // namespace

Ruling judge_link_width(const Subject& subject) {
  const Gpu& gpu = subject.gpu;
  const Reading<std::int64_t> lanes = gpu.integer("pcie.link.width.current");
  const Reading<std::int64_t> most = gpu.integer("pcie.link.width.max");
  if (!lanes || !most) return skip((lanes ? most : lanes).missing());
  std::int64_t widest_sibling = 0;
  for (const Gpu* sibling : subject.siblings())
    widest_sibling = std::max(widest_sibling, sibling->integer("pcie.link.width.current").value_or(0));
  if (*lanes >= std::max(*most, widest_sibling)) return pass(formatted("x{}", *lanes));
  if (const auto ruling = unless_pcie_carries_its_data(gpu)) return *ruling;

  const std::string remedy =
      formatted("{} If the slot is wired for fewer lanes, pass --ignore pcie.width,load.pcie.", advice::check_the_slot);
  const std::string evidence = formatted("the PCIe link is x{} of x{}", *lanes, std::max(*most, widest_sibling));
  if (widest_sibling > *lanes)
    return warn(formatted("{}, but another GPU of its model has x{}", evidence, widest_sibling), remedy);
  const catalog::Product& product = subject.product();
  if (is_in_a_laptop(product) && !subject.is_under_load()) return skip(evidence + "; a laptop narrows it at idle");
  if (*lanes == lanes_of_a_quarter_slot && shares_its_slot_four_ways(product))
    return pass(evidence + ", as is usual for this card");
  if (*lanes == lanes_of_a_half_slot && !is_sxm(product)) {
    if (is_often_wired_x8(product)) return pass(evidence + ", as is usual for this card");
    if (is_in_a_guest(gpu)) return pass(evidence + ", as is usual in a cloud");
  }
  return warn(evidence, remedy);
}

Ruling judge_link_generation(const Subject& subject) {
  const Reading<std::int64_t> now = subject.gpu.integer("pcie.link.gen.current");
  const Reading<std::int64_t> best = subject.gpu.integer("pcie.link.gen.max");
  if (!now || !best) return skip((now ? best : now).missing());
  if (*now < *best) {
    if (const auto ruling = unless_pcie_carries_its_data(subject.gpu)) return *ruling;
    if (!subject.is_under_load()) return skip("the link slows down at idle; use --load to check it");
    return warn(formatted("the PCIe link is Gen{} under load, but could be Gen{}", *now, *best),
                advice::check_the_slot);
  }
  const std::int64_t of_the_card = subject.gpu.integer("pcie.link.gen.gpumax").value_or(0);
  return pass(
      formatted("Gen{}{}", *now,
                of_the_card > *best ? formatted("; the slot is slower than the card's Gen{}", of_the_card) : ""));
}

Ruling judge_replays(const Subject& subject) {
  const Reading<double> replays = subject.growth("pcie.replays");
  const Reading<double> each_minute =
      combine(subject.gpu.integer("pcie.link.gen.max").map(catalog::pcie_lane_gigatransfers),
              subject.gpu.number("pcie.link.width.max"),
              [](double gigatransfers, double lanes) { return allowed_replays * gigatransfers * lanes; });
  if (!replays || !each_minute) return skip((replays ? each_minute : replays).missing());
  const double seconds = subject.evidence.seconds_between;
  const std::string evidence = formatted("PCIe replays in {:.1f} s: {:.0f}", seconds, *replays);
  // A short look gets a whole minute's allowance, or one stray replay would raise the alarm.
  if (*replays <= *each_minute * std::max(1.0, seconds / 60)) return pass(evidence);
  return warn(formatted("{}; a healthy link has under {:.0f} a minute", evidence, *each_minute),
              advice::check_the_slot);
}

std::span<const GpuRule> pcie_rules() {
  static constexpr auto rules = std::to_array<GpuRule>({
      {"pcie.width", judge_link_width},
      {"pcie.generation", judge_link_generation},
      {"pcie.replays", judge_replays},
      {"pcie.path", judge_path},
      {"pcie.errors", judge_pcie_errors},
  });
  return rules;
}

}  // namespace gpufacts::health
