#include <algorithm>

#include "analysis/health/rules.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "catalog/boards.hpp"
#include "model/advice.hpp"

namespace gpufacts::health {
namespace {

/// A link sends a damaged packet again, so stray ones do no harm. DCGM is stricter.
constexpr double alarming_crc_errors_a_second = 100;
constexpr std::int64_t links_of_a_cut_part = 8;
/// Before Ampere, GPUs form a mesh, of which a guest may get any part.
constexpr int first_capability_without_a_mesh = 80;

std::string check_the_links() {
  return formatted("{} If that does not help, have the NVLink bridges or the baseboard inspected.",
                   advice::reset_the_gpu);
}

bool goes_to_switches(const Subject& subject) {
  const auto has_links_to_one = [](const Gpu* gpu) { return gpu->integer("nvlink.to_switches").value_or(0) > 0; };
  if (has_links_to_one(&subject.gpu) || std::ranges::any_of(subject.siblings(), has_links_to_one)) return true;
  // Links that are up and end elsewhere are direct, but those that are down do not tell.
  if (subject.gpu.integer("nvlink.active").value_or(0) > 0 && subject.gpu["nvlink.to_switches"]) return false;
  return subject.gpu["fabric.state"] ||
         (subject.evidence.snapshot.system.integer("count.nvswitches").value_or(0) > 0 && is_sxm(subject.product()));
}

// Its host turns its links off, since it has no GPU to reach.
bool is_alone_in_a_guest(const Subject& subject) {
  const Snapshot& snapshot = subject.evidence.snapshot;
  const std::int64_t gpus = std::max(snapshot.system.integer("count").value_or(std::ssize(snapshot.gpus)),
                                     snapshot.system.integer("count.on_bus").value_or(0));
  return is_in_a_guest(subject.gpu) && gpus <= 1 && snapshot.system.integer("count.nvswitches").value_or(0) == 0;
}

bool is_in_a_mesh(const catalog::Product& product) {
  return product.capability && product.capability->number < first_capability_without_a_mesh;
}

// MIG turns off the far end of a link too.
bool has_siblings_to_reach(const Subject& subject, const catalog::Product& product) {
  const auto has_links_on = [](const Gpu* gpu) { return !gpu->is_on("mig.mode.current"); };
  return is_sxm(product) && !is_in_a_mesh(product) && !is_a_vgpu(subject.gpu) &&
         std::ranges::any_of(subject.siblings(), has_links_on);
}

bool lacks_peer_access(const Subject& subject) {
  bool has_a_pair = false;
  for (const Pair& pair : subject.evidence.snapshot.pairs) {
    if (pair.integer("a") != subject.gpu.index() && pair.integer("b") != subject.gpu.index()) continue;
    if (pair.flag("p2p.read") != false) return false;
    has_a_pair = true;
  }
  return has_a_pair;
}

// A guest's GPUs may come from different boards, so that is no failure.
Ruling without_links_to_its_siblings() {
  return warn("no NVLink is up, though it is one of several SXM GPUs",
              "Traffic between them goes over PCIe, many times slower. Ask the provider for a machine with NVLink, "
              "and make sure that the driver's NVreg_NvLinkDisable is not set.");
}

Ruling judge_nvlinks(const Subject& subject) {
  const Gpu& gpu = subject.gpu;
  // MIG turns a GPU's links off.
  if (gpu.is_on("mig.mode.current")) return skip("MIG is on");
  const catalog::Product& product = subject.product();
  const Reading<std::int64_t> up = gpu.integer("nvlink.active");
  // A driver with NVLink turned off lists no link. A sandbox may hide links too, but then peer access works.
  if (up.is(Reason::not_supported) && has_siblings_to_reach(subject, product) && lacks_peer_access(subject))
    return without_links_to_its_siblings();
  if (!up) return skip(up.missing());
  if (goes_to_switches(subject) && !is_alone_in_a_guest(subject)) {
    std::int64_t of_the_board = gpu.integer("nvlink.links").value_or(0);
    if (has_cut_nvlinks(product)) of_the_board = std::min(of_the_board, links_of_a_cut_part);
    if (*up < of_the_board) {
      return fail(formatted("{} of its {} NVLinks to the switches are up", *up, of_the_board),
                  "Make sure that nvidia-fabricmanager is running. " + check_the_links());
    }
  }
  std::int64_t most = *up;
  for (const Gpu* sibling : subject.siblings()) most = std::max(most, sibling->integer("nvlink.active").value_or(0));
  if (*up < most && is_sxm(product) && !is_in_a_mesh(product))
    return fail(formatted("{} NVLinks are up, but another GPU of its model has {}", *up, most), check_the_links());
  if (*up == 0 && has_siblings_to_reach(subject, product)) {
    return is_on_bare_metal(gpu) ? fail("no NVLink is up between the GPUs of its board", check_the_links())
                                 : without_links_to_its_siblings();
  }
  return *up == 0 ? skip("no NVLink is in use") : pass(formatted("{} NVLinks are up", *up));
}

// Confidential computing forbids peer access.
bool should_reach_its_peers(const Gpu* gpu) {
  return gpu != nullptr && gpu->integer("nvlink.to_switches").value_or(0) > 0 && !gpu->is_on("mig.mode.current") &&
         gpu->number("protected_memory.total").value_or(0) == 0;
}

Ruling judge_peer_access(const Evidence& evidence) {
  const Snapshot& snapshot = evidence.snapshot;
  if (std::ranges::count_if(snapshot.gpus, [](const Gpu& gpu) { return should_reach_its_peers(&gpu); }) < 2)
    return not_applicable();
  std::size_t known = 0;
  std::vector<const Pair*> refused;
  Missing why_unknown{Reason::not_in_file};
  for (const Pair& pair : snapshot.pairs) {
    if (!should_reach_its_peers(snapshot.gpu(*pair.integer("a"))) ||
        !should_reach_its_peers(snapshot.gpu(*pair.integer("b"))))
      continue;
    const Reading<std::string> status = pair.text("p2p.status");
    if (!status || *status == "unknown") {
      why_unknown = why_missing(status).value_or(Missing{Reason::no_data, "the driver does not know"});
      continue;
    }
    ++known;
    if (*status != "ok") refused.push_back(&pair);
  }
  if (known == 0) return skip(why_unknown);
  if (refused.empty()) return pass(formatted("peer access works for {} on the switches", counted(known, "pair")));
  const Pair& first = *refused.front();
  return fail(
      formatted("the NVLinks are up, but {} of {} have no peer access, such as GPUs {} and {} ({})", refused.size(),
                counted(known, "pair"), *first.integer("a"), *first.integer("b"), *first.text("p2p.status")),
      "Traffic between them goes through the host. Restart nvidia-fabricmanager, and look at its log.");
}

struct FabricFault {
  GpuKey key;
  std::string_view healthy;
  Verdict verdict;
};

// Those that pass by themselves, or that only cost bandwidth, warn.
constexpr auto fabric_faults = std::to_array<FabricFault>({
    {"fabric.health.route_unhealthy", "False", Verdict::fail},
    {"fabric.health.incorrect_configuration", "None", Verdict::fail},
    {"fabric.health.bandwidth", "Full", Verdict::warn},
    {"fabric.health.route_recovery_in_progress", "False", Verdict::warn},
    {"fabric.health.access_timeout_recovery", "False", Verdict::warn},
    {"fabric.health.partition_assigned", "True", Verdict::warn},
    {"fabric.health.gfm_state", "Connected", Verdict::warn},
    {"fabric.health.access_capacity", "Full", Verdict::warn},
});

Ruling judge_fabric(const Subject& subject) {
  const Gpu& gpu = subject.gpu;
  const Reading<std::string> state = gpu.text("fabric.state");
  if (!state) return skip(state.missing());
  constexpr std::string_view start_it = "Start nvidia-fabricmanager, and look at its log.";
  if (*state != "Completed") return fail(formatted("the NVLink fabric is not ready (state: {})", *state), start_it);
  const Reading<std::string> status = gpu.text("fabric.status");
  if (status && *status != "Success")
    return fail(formatted("the NVLink fabric is not ready (status: {})", *status), start_it);

  Verdict verdict = Verdict::pass;
  std::vector<std::string> faults;
  const auto look_at = [&](const FabricFault& fault) {
    const Reading<std::string> value = gpu.text(fault.key);
    if (!value || lower(*value) == lower(fault.healthy)) return;
    verdict = std::max(verdict, fault.verdict);
    faults.push_back(formatted("{}: {}", lower(static_cast<const Field&>(fault.key).label), *value));
  };
  const bool is_unhealthy = gpu.text("fabric.health.summary") == std::string("Unhealthy");
  look_at({"fabric.health.summary", "Healthy", is_unhealthy ? Verdict::fail : Verdict::warn});
  std::ranges::for_each(fabric_faults, look_at);
  if (faults.empty()) return status ? pass("the NVLink fabric is ready") : skip(status.missing());
  return {verdict, formatted("the NVLink fabric reports a fault ({})", join(faults, ", ")),
          "Look at the fabric manager's log, and have the NVLink cables and switches that it names inspected."};
}

}  // namespace

Ruling judge_nvlink_errors(const Subject& subject) {
  const Reading<double> errors = subject.growth("nvlink.errors");
  if (!errors) return skip(errors.missing());
  const double crc = subject.growth("nvlink.errors.crc").value_or(0);
  const double others = std::max(0.0, *errors - crc);
  const double seconds = subject.evidence.seconds_between;
  if (*errors == 0) return pass(formatted("no NVLink error in {:.1f} s", seconds));
  const std::string evidence =
      formatted("NVLink errors in {:.1f} s: {:.0f} replays or recoveries, and {:.0f} CRC errors", seconds, others, crc);
  const bool is_alarming = others > 0 || crc >= alarming_crc_errors_a_second * seconds;
  return is_alarming ? warn(evidence, check_the_links()) : pass(evidence);
}

std::span<const HostRule> peer_rules() {
  static constexpr auto rules = std::to_array<HostRule>({{"nvlink.peers", judge_peer_access}});
  return rules;
}

std::span<const GpuRule> nvlink_rules() {
  static constexpr auto rules = std::to_array<GpuRule>({
      {"nvlink.links", judge_nvlinks},
      {"nvlink.errors", judge_nvlink_errors},
      {"fabric", judge_fabric},
  });
  return rules;
}

}  // namespace gpufacts::health
