#include "analysis/health/rules.hpp"
#include "base/format.hpp"
#include "model/advice.hpp"

namespace gpufacts::health {
namespace {

constexpr std::string_view reset_when_idle =
    "Reset the GPU (nvidia-smi -r) or reboot when convenient, so that it takes effect.";

Ruling judge_ecc_errors(const Subject& subject) {
  const Gpu& gpu = subject.gpu;
  if (gpu.is_on("ecc.errors.uncorrected.aggregate.sram.thresholdExceeded"))
    return fail("SRAM errors have passed NVIDIA's threshold", advice::take_out_of_service);
  const Reading<double> total = gpu.number("ecc.errors.uncorrected.volatile.total");
  const double by_place = gpu.number("ecc.errors.uncorrected.volatile.dram").value_or(0) +
                          gpu.number("ecc.errors.uncorrected.volatile.sram").value_or(0);
  if (const double errors = std::max(total.value_or(0), by_place); errors > 0) {
    return fail(formatted("uncorrected ECC errors since the driver loaded: {:.0f}", errors),
                "Stop its work and reset the GPU. If errors return, contact the vendor.");
  }
  if (gpu.flag("ecc.mode.current") == false) return skip("ECC is off");
  return total ? pass("no uncorrected error since the driver loaded") : skip(total.missing());
}

Ruling judge_ecc_mode(const Subject& subject) {
  const Reading<std::string> now = subject.gpu.shown("ecc.mode.current");
  const Reading<std::string> next = subject.gpu.shown("ecc.mode.pending");
  if (!now || !next) return skip((now ? next : now).missing());
  if (now == next) return pass("ECC is " + *now);
  return warn(formatted("ECC is {} now, and {} after a reboot", *now, *next),
              "Reboot, or undo the change if it was not meant.");
}

Ruling judge_remapped_rows(const Subject& subject) {
  const Gpu& gpu = subject.gpu;
  if (gpu.is_on("remapped_rows.failure"))
    return fail("a row of memory could not be remapped", advice::take_out_of_service);
  if (gpu.is_on("remapped_rows.pending")) return warn("a row of memory waits to be remapped", reset_when_idle);
  for (const GpuKey key : {GpuKey("remapped_rows.failure"), GpuKey("remapped_rows.pending")}) {
    if (!gpu[key]) return skip(gpu[key].missing());
  }
  const auto rows =
      combine(gpu.number("remapped_rows.correctable"), gpu.number("remapped_rows.uncorrectable"), std::plus<>());
  return pass(formatted("no remapping is pending or has failed{}",
                        rows.value_or(0) > 0 ? formatted("; {:.0f} done in the past", *rows) : ""));
}

Ruling judge_retired_pages(const Subject& subject) {
  constexpr double most_pages = 63;
  const Gpu& gpu = subject.gpu;
  const auto pages = combine(gpu.number("retired_pages.single_bit_ecc.count"),
                             gpu.number("retired_pages.double_bit.count"), std::plus<>());
  if (pages.value_or(0) >= most_pages)
    return fail(formatted("{:.0f} pages are retired, and no more can be", *pages), advice::take_out_of_service);
  if (gpu.is_on("retired_pages.pending")) return warn("a page of memory waits to be retired", reset_when_idle);
  return pages ? pass(formatted("retired pages: {:.0f}", *pages)) : skip(pages.missing());
}

Ruling judge_recovery_action(const Subject& subject) {
  const Reading<std::string> action = subject.gpu.text("gpu_recovery_action");
  if (!action) return skip(action.missing());
  if (*action == "None") return pass("the driver asks for no recovery");
  return fail("the driver asks for recovery: " + *action,
              *action == "Reboot" ? "Reboot the machine."
                                  : "Stop the GPU's work, then do as it asks (nvidia-smi -r resets it).");
}

}  // namespace

std::span<const GpuRule> memory_rules() {
  static constexpr auto rules = std::to_array<GpuRule>({
      {"ecc.errors", judge_ecc_errors},
      {"ecc.mode", judge_ecc_mode},
      {"remapped_rows", judge_remapped_rows},
      {"retired_pages", judge_retired_pages},
      {"recovery_action", judge_recovery_action},
  });
  return rules;
}

}  // namespace gpufacts::health
