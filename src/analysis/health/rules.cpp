#include "analysis/health/rules.hpp"

#include <algorithm>

#include "model/advice.hpp"

namespace gpufacts::health {
namespace {

constexpr std::size_t room_for_a_gpus_checks = 32;

Ruling judge_response(const Gpu& gpu) {
  const std::optional<Missing> fault = gpu.fault();
  if (!fault)
    return has_answered(gpu) ? pass("the GPU answers") : skip(why_missing(gpu["memory.used"]).value_or(Missing{}));
  switch (fault->reason) {
    case Reason::suspended:
    case Reason::no_permission: return skip(*fault);
    case Reason::gpu_lost:
      return fail("the GPU is lost: it has fallen off the bus or needs a reset", advice::reboot_and_reseat);
    case Reason::timed_out: return fail("the GPU is hung: it did not answer in time", advice::reboot_after_xids);
    default: return fail("the GPU cannot be read: " + fault->text(), advice::read_the_driver_log);
  }
}

std::array<std::span<const HostRule>, 6> host_rules() {
  return {driver_rules(), model_rules(), host_log_rules(), peer_rules(), rdma_rules(), node_rules()};
}

std::array<std::span<const GpuRule>, 6> gpu_rules() {
  return {memory_rules(), pcie_rules(), nvlink_rules(), operation_rules(), setting_rules(), gpu_log_rules()};
}

}  // namespace

FieldSet fields_of_failures() {
  FieldSet fields{"ecc.errors.uncorrected.volatile.total", "ecc.errors.uncorrected.aggregate.sram.thresholdExceeded"};
  fields.add(
      {"gpu_recovery_action", "ecc.unrepairable_memory", "remapped_rows.failure", "remapped_rows.uncorrectable"});
  fields.add({"retired_pages.single_bit_ecc.count", "retired_pages.double_bit.count"});
  fields.add({"fabric.state", "fabric.status"}).add(FieldSet::starting_with("fabric.health."));
  // These tell how many NVLinks it should have.
  fields.add({"name", "pci.sub_device_id", "compute_cap", "mig.mode.current"});
  // A GPU without a fan takes long to say so.
  return fields.add(sensor_fields).remove(GpuKey("fan.speed"));
}

FieldSet host_fields_of_failures() {
  return FieldSet().add<Scope::system>({"count", "count.on_bus", "count.nvswitches"});
}

FieldSet judged_fields() {
  FieldSet fields{"name", "uuid", "serial", "pci.bus_id", "pci.sub_device_id", "compute_cap", "vbios_version"};
  fields.add({"memory.total", "mig.mode.current", "virtualization_mode", "c2c.mode", "inforom.checksum_validation"});
  fields.add({"enforced.power.limit", "power.default_limit"});
  fields.add({"temperature.slowdown", "temperature.gpu.tlimit", "temperature.slowdown.tlimit"});
  fields.add({"ecc.errors.corrected.volatile.total", "ecc.errors.uncorrected.volatile.dram",
              "ecc.errors.uncorrected.volatile.sram"});
  fields.add({"ecc.channel_repair_pending", "ecc.tpc_repair_pending", "remapped_banks.pending"});
  fields.add({"remapped_rows.correctable", "remapped_rows.uncorrectable", "remapped_rows.pending"});
  fields.add({"vgpu.licensed", "protected_memory.total", "pci.device_id", "clocks.max.sm"});
  for (const char* prefix : {"clocks.applications.", "clocks.default_applications."})
    fields.add(FieldSet::starting_with(prefix));
  for (const char* prefix : {"ecc.mode.", "retired_pages.", "pcie.link."}) fields.add(FieldSet::starting_with(prefix));
  return fields.add(fields_of_failures()).add(slow_fields_of_failures).add(sensor_fields).add(fields_read_twice);
}

bool has_stopped_answering(const Gpu& gpu) { return gpu.fault() && judge_response(gpu).verdict == Verdict::fail; }

std::string advice_for_silence(const Gpu& gpu) { return judge_response(gpu).advice; }

std::optional<std::string> present_failure_of(const Subject& subject) {
  if (has_stopped_answering(subject.gpu)) return judge_response(subject.gpu).evidence;
  if (subject.gpu.fault()) return std::nullopt;
  for (const auto rules : gpu_rules()) {
    if (rules.data() == gpu_log_rules().data()) continue;
    for (const GpuRule& rule : rules) {
      if (const Ruling ruling = rule.judge(subject); ruling.verdict == Verdict::fail) return ruling.evidence;
    }
  }
  return std::nullopt;
}

FieldSet judged_node_fields() {
  FieldSet fields = host_fields_of_failures();
  fields.add<Scope::system>({"host.confined", "count.rdma_ports", "driver_is_open", "host.peermem", "host.memlock",
                             "host.memory.errors.corrected", "host.memory.errors.uncorrected"});
  fields.add<Scope::pair>({"p2p.status", "p2p.read"});
  fields.add(FieldSet::of(Scope::other_device));
  return fields.add(FieldSet::of(Scope::rdma_port)).add(FieldSet::of(Scope::pci_device));
}

std::vector<std::string_view> passive_check_ids() {
  std::vector<std::string_view> ids{"response"};
  for (const auto rules : host_rules()) std::ranges::transform(rules, std::back_inserter(ids), &HostRule::id);
  for (const auto rules : gpu_rules()) std::ranges::transform(rules, std::back_inserter(ids), &GpuRule::id);
  return ids;
}

std::vector<Check> judge_host(const Evidence& evidence) {
  std::vector<Check> checks;
  for (const auto rules : host_rules()) {
    for (const HostRule& rule : rules) {
      if (Ruling ruling = rule.judge(evidence); ruling.applies)
        checks.push_back({std::move(ruling), std::string(rule.id), {}});
    }
  }
  return checks;
}

std::vector<Check> judge_gpu(const Gpu& gpu, const Evidence& evidence) {
  const Subject subject{gpu, evidence.later ? evidence.later->gpu(gpu.index()) : nullptr, evidence};
  const bool failed_later = !gpu.fault() && subject.later != nullptr && subject.later->fault();
  const Gpu& newest = failed_later ? *subject.later : gpu;
  const std::optional<Missing> fault = newest.fault();
  const std::int64_t index = gpu.index();
  std::vector<Check> checks;
  checks.reserve(room_for_a_gpus_checks);
  checks.push_back({judge_response(newest), "response", index});
  for (const auto rules : gpu_rules()) {
    for (const GpuRule& rule : rules) {
      Ruling ruling = rule.judge(subject);
      // What a faulty GPU last said is no ground for a pass.
      if (fault && ruling.verdict == Verdict::pass) ruling = skip(*fault);
      if (ruling.applies) checks.push_back({std::move(ruling), std::string(rule.id), index});
    }
  }
  return checks;
}

std::vector<Check> judge(const Evidence& evidence) {
  std::vector<Check> checks = judge_host(evidence);
  for (const Gpu& gpu : evidence.snapshot.gpus) std::ranges::move(judge_gpu(gpu, evidence), std::back_inserter(checks));
  return with_ignored(for_the_system_of(evidence.snapshot, std::move(checks)), evidence.criteria.ignored);
}

}  // namespace gpufacts::health
