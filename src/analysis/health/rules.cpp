#include "analysis/health/rules.hpp"

#include <algorithm>

#include "model/advice.hpp"

namespace gpufacts::health {
namespace {

Ruling judge_response(const Gpu& gpu) {
  const std::optional<Missing> fault = gpu.fault();
  // With --no-wake, a GPU beside a sleeping one is not asked.
  const Reading<Value>& memory = gpu["memory.total"];
  if (!fault) return memory.is(Reason::not_read) ? skip(memory.missing()) : pass("the GPU answers");
  switch (fault->reason) {
    case Reason::suspended:
    case Reason::no_permission: return skip(*fault);
    case Reason::gpu_lost:
      return fail("the GPU is lost: it has fallen off the bus or needs a reset",
                  "Reboot. If it happens again, have its power and seating checked.");
    case Reason::timed_out: return fail("the GPU is hung: it did not answer in time", advice::reboot_after_xids);
    default: return fail("the GPU cannot be read: " + fault->text(), advice::read_the_driver_log);
  }
}

}  // namespace

Reading<double> Subject::growth(GpuKey counter) const {
  const Reading<double> second =
      later != nullptr ? later->number(counter) : Missing{Reason::no_data, "it takes two readings"};
  return combine(gpu.number(counter), second,
                 [](double before, double after) { return std::max(0.0, after - before); });
}

std::vector<const Gpu*> Subject::siblings() const {
  std::vector<const Gpu*> others;
  for (const Gpu& other : evidence.snapshot.gpus) {
    // Partners' boards of one model differ in VBIOS and power limit.
    const bool is_alike =
        gpu["name"] && other["name"] == gpu["name"] && other["pci.sub_device_id"] == gpu["pci.sub_device_id"];
    if (is_alike && other.index() != gpu.index() && !other.fault()) others.push_back(&other);
  }
  return others;
}

FieldSet judged_fields() {
  FieldSet fields{"name",
                  "uuid",
                  "pci.bus_id",
                  "pci.sub_device_id",
                  "vbios_version",
                  "memory.total",
                  "utilization.gpu",
                  "mig.mode.current",
                  "enforced.power.limit",
                  "power.default_limit",
                  "temperature.gpu",
                  "temperature.slowdown",
                  "ecc.errors.uncorrected.aggregate.sram.thresholdExceeded",
                  "ecc.errors.uncorrected.volatile.dram",
                  "ecc.errors.uncorrected.volatile.sram",
                  "nvlink.links",
                  "nvlink.active",
                  "fabric.state",
                  "fabric.status",
                  "fabric.health.summary"};
  fields.add({"ecc.errors.corrected.volatile.total", "ecc.errors.uncorrected.volatile.total", "gpu_recovery_action"});
  fields.add(
      {"remapped_rows.correctable", "remapped_rows.uncorrectable", "remapped_rows.pending", "remapped_rows.failure"});
  for (const char* prefix : {"ecc.mode.", "retired_pages.", "pcie.link."}) fields.add(FieldSet::starting_with(prefix));
  return fields.add(fields_read_twice);
}

std::vector<Check> judge_gpu(const Gpu& gpu, const Evidence& evidence) {
  const Subject subject{gpu, evidence.later ? evidence.later->gpu(gpu.index()) : nullptr, evidence};
  const bool failed_later = !gpu.fault() && subject.later != nullptr && subject.later->fault();
  std::vector<Check> checks{{judge_response(failed_later ? *subject.later : gpu), "response", gpu.index()}};
  for (const auto rules : {memory_rules(), link_rules(), operation_rules()}) {
    for (const GpuRule& rule : rules) checks.push_back({rule.judge(subject), rule.id, gpu.index()});
  }
  return checks;
}

std::vector<Check> judge(const Evidence& evidence) {
  std::vector<Check> checks;
  for (const HostRule& rule : host_rules()) checks.push_back({rule.judge(evidence), rule.id, std::nullopt});
  for (const Gpu& gpu : evidence.snapshot.gpus) {
    for (Check& check : judge_gpu(gpu, evidence)) checks.push_back(std::move(check));
  }
  return checks;
}

}  // namespace gpufacts::health
