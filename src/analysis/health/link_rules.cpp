#include <algorithm>

#include "analysis/health/rules.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "catalog/links.hpp"

namespace gpufacts::health {
namespace {

constexpr std::string_view check_the_slot = "Have the card reseated, and check its riser and the slot's settings.";
constexpr std::string_view check_the_links =
    "Reset the GPUs. If it stays, have the NVLink bridges or the baseboard inspected.";

/// Busier than this, in percent, a GPU has no reason to slow its link down.
constexpr double loaded_utilization = 50;
/// PCIe allows one wrong bit in 10^12, which is this many a minute for each GT/s of each lane.
constexpr double allowed_replays = 0.06;

bool is_under_load(const Gpu& gpu) { return gpu.number("utilization.gpu").value_or(0) >= loaded_utilization; }

bool is_in_a_laptop(const Gpu& gpu) {
  const std::string name = gpu.text("name").value_or("");
  return contains(name, "Laptop") || contains(name, "Mobile") || contains(name, "Max-Q Design") ||
         contains(name, "GeForce MX");
}

Ruling judge_nvlinks(const Subject& subject) {
  const Reading<std::int64_t> up = subject.gpu.integer("nvlink.active");
  if (!up) return skip(up.missing());
  // MIG turns a GPU's links off.
  if (subject.gpu.is_on("mig.mode.current")) return skip("MIG is on");
  std::int64_t most = *up;
  for (const Gpu* sibling : subject.siblings()) most = std::max(most, sibling->integer("nvlink.active").value_or(0));
  const std::string name = subject.gpu.text("name").value_or("");
  const bool takes_a_bridge = contains(lower(name), "pcie") || contains_word(name, "NVL") || contains(name, "RTX") ||
                              contains_word(name, "A40") || contains_word(name, "A30");
  if (*up == 0 && (most == 0 || takes_a_bridge)) return skip("no NVLink is in use");
  if (*up == most) return pass(formatted("{} NVLinks are up", *up));
  return fail(formatted("{} NVLinks are up, and {} on a sibling", *up, most), check_the_links);
}

Ruling judge_fabric(const Subject& subject) {
  const Reading<std::string> state = subject.gpu.text("fabric.state");
  if (!state) return skip(state.missing());
  constexpr std::string_view start_it = "Start nvidia-fabricmanager, and look at its log.";
  if (*state != "Completed") return fail(formatted("the NVLink fabric is not ready (state: {})", *state), start_it);
  const Reading<std::string> status = subject.gpu.text("fabric.status");
  if (!status) return skip(status.missing());
  if (*status != "Success") return fail(formatted("the NVLink fabric is not ready (status: {})", *status), start_it);
  const std::string summary = subject.gpu.text("fabric.health.summary").value_or("Healthy");
  return summary == "Healthy" ? pass("the NVLink fabric is ready")
                              : warn("the NVLink fabric's health is: " + summary, check_the_links);
}

}  // namespace

Ruling judge_link_width(const Subject& subject) {
  const Reading<std::int64_t> lanes = subject.gpu.integer("pcie.link.width.current");
  const Reading<std::int64_t> most = subject.gpu.integer("pcie.link.width.max");
  if (!lanes || !most) return skip((lanes ? most : lanes).missing());
  if (*lanes >= *most) return pass(formatted("x{}", *lanes));
  const std::string evidence = formatted("the PCIe link is x{} of x{}", *lanes, *most);
  if (is_in_a_laptop(subject.gpu) && !is_under_load(subject.gpu))
    return skip(evidence + "; a laptop narrows it at idle");
  return warn(evidence, formatted("Unless the slot is wired for fewer lanes: {}", lower(check_the_slot)));
}

Ruling judge_link_generation(const Subject& subject) {
  const Reading<std::int64_t> now = subject.gpu.integer("pcie.link.gen.current");
  const Reading<std::int64_t> best = subject.gpu.integer("pcie.link.gen.max");
  if (!now || !best) return skip((now ? best : now).missing());
  if (*now < *best) {
    if (!is_under_load(subject.gpu)) return skip("the link slows down at idle; --load judges it");
    return warn(formatted("the PCIe link is Gen{} under load, and could be Gen{}", *now, *best), check_the_slot);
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
  return warn(formatted("{}; a sound link has under {:.0f} a minute", evidence, *each_minute), check_the_slot);
}

Ruling judge_nvlink_errors(const Subject& subject) {
  const Reading<double> errors = subject.growth("nvlink.errors");
  if (!errors) return skip(errors.missing());
  const std::string evidence =
      formatted("NVLink errors in {:.1f} s: {:.0f}", subject.evidence.seconds_between, *errors);
  return *errors == 0 ? pass(evidence) : warn(evidence, check_the_links);
}

std::span<const GpuRule> link_rules() {
  static constexpr auto rules = std::to_array<GpuRule>({
      {"pcie.width", judge_link_width},
      {"pcie.generation", judge_link_generation},
      {"pcie.replays", judge_replays},
      {"nvlink.links", judge_nvlinks},
      {"nvlink.errors", judge_nvlink_errors},
      {"fabric", judge_fabric},
  });
  return rules;
}

}  // namespace gpufacts::health
