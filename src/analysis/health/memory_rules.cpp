#include "analysis/health/rules.hpp"
#include "analysis/health/xids.hpp"
#include "base/format.hpp"
#include "catalog/boards.hpp"
#include "model/advice.hpp"

namespace gpufacts::health {
namespace {

/// DCGM's limit, at which NVIDIA also asks for the GPU back.
constexpr double most_uncorrectable_remaps = 512;
// No vendor sets a limit on corrected errors. One weak cell that is read often gives millions, and does no harm.
constexpr double most_corrected_errors = 1e9;
constexpr double most_corrected_errors_a_second = 1000;

Ruling judge_ecc_errors(const Subject& subject) {
  const Gpu& gpu = subject.gpu;
  if (gpu.is_on("ecc.errors.uncorrected.aggregate.sram.thresholdExceeded"))
    return fail("SRAM errors have passed NVIDIA's threshold", advice::take_out_of_service);
  const Reading<double> total = gpu.number("ecc.errors.uncorrected.volatile.total");
  const double by_place = gpu.number("ecc.errors.uncorrected.volatile.dram").value_or(0) +
                          gpu.number("ecc.errors.uncorrected.volatile.sram").value_or(0);
  double errors = by_place;
  // A query may have the count of any one place, and no total.
  for (const auto& [field, count] : gpu.entries()) {
    if (count && field->name.starts_with("ecc.errors.uncorrected.volatile."))
      errors = std::max(errors, as_number(*count));
  }
  if (errors > 0) {
    return fail(formatted("uncorrected ECC errors since the driver loaded: {:.0f}", errors),
                formatted("{} If errors return, contact the vendor.", advice::reset_the_gpu));
  }
  if (gpu.flag("ecc.mode.current") == false) return skip("ECC is off");
  return total ? pass("no uncorrected error since the driver loaded") : skip(total.missing());
}

Ruling judge_corrected_errors(const Subject& subject) {
  const Reading<double> total = subject.gpu.number("ecc.errors.corrected.volatile.total");
  if (!total) return skip(total.missing());
  const double growth = subject.growth("ecc.errors.corrected.volatile.total").value_or(0);
  const double seconds = subject.evidence.seconds_between;
  const std::string evidence = formatted("corrected ECC errors since the driver loaded: {:.0f}{}", *total,
                                         growth > 0 ? formatted(", and {:.0f} more in {:.1f} s", growth, seconds) : "");
  if (*total < most_corrected_errors && growth <= most_corrected_errors_a_second * std::max(seconds, 1.0))
    return pass(evidence);
  return warn(evidence, formatted("Its memory is wearing out. {} If the errors go on, contact the vendor.",
                                  advice::reset_when_idle));
}

Ruling judge_ecc_mode(const Subject& subject) {
  const Reading<std::string> now = subject.gpu.shown("ecc.mode.current");
  const Reading<std::string> next = subject.gpu.shown("ecc.mode.pending");
  if (!now) return skip(now.missing());
  if (next && now != next) {
    return warn(formatted("ECC is {} now, and {} after a reboot", *now, *next),
                "Reboot, or undo the change if it was not intended.");
  }
  const Gpu& gpu = subject.gpu;
  // A vGPU has the mode that its host allows.
  const bool should_be_on =
      !is_a_vgpu(gpu) && gpu.flag("ecc.mode.default").value_or(ships_with_ecc_on(subject.product()));
  if (!should_be_on || gpu.is_on("ecc.mode.current")) return pass("ECC is " + *now);
  return warn("ECC is off, though the board ships with it on",
              "Memory errors go unnoticed. Unless that is intended, run `nvidia-smi -e 1`, and reboot.");
}

Ruling judge_remapped_rows(const Subject& subject) {
  const Gpu& gpu = subject.gpu;
  if (gpu.is_on("remapped_rows.failure"))
    return fail("a row of memory could not be remapped", advice::take_out_of_service);
  if (const double rows = gpu.number("remapped_rows.uncorrectable").value_or(0); rows >= most_uncorrectable_remaps) {
    return fail(formatted("{:.0f} rows of memory were remapped for uncorrectable errors, and the limit is {:.0f}", rows,
                          most_uncorrectable_remaps),
                advice::take_out_of_service);
  }
  if (gpu.is_on("remapped_rows.pending"))
    return warn("a row of memory is waiting to be remapped", advice::reset_when_idle);
  for (const GpuKey key : {GpuKey("remapped_rows.failure"), GpuKey("remapped_rows.pending")}) {
    if (!gpu[key]) return skip(gpu[key].missing());
  }
  const auto rows =
      combine(gpu.number("remapped_rows.correctable"), gpu.number("remapped_rows.uncorrectable"), std::plus<>());
  return pass(formatted("no remapping is pending or has failed{}",
                        rows.value_or(0) > 0 ? formatted("; rows remapped earlier: {:.0f}", *rows) : ""));
}

Ruling judge_retired_pages(const Subject& subject) {
  constexpr double most_pages = 63;  // as in DCGM
  const Gpu& gpu = subject.gpu;
  const auto pages = combine(gpu.number("retired_pages.single_bit_ecc.count"),
                             gpu.number("retired_pages.double_bit.count"), std::plus<>());
  if (pages.value_or(0) >= most_pages)
    return fail(formatted("{:.0f} memory pages are retired, which is the limit", *pages), advice::take_out_of_service);
  if (gpu.is_on("retired_pages.pending"))
    return warn("a page of memory is waiting to be retired", advice::reset_when_idle);
  return pages ? pass(formatted("retired pages: {:.0f}", *pages)) : skip(pages.missing());
}

Ruling judge_repairs(const Subject& subject) {
  const Gpu& gpu = subject.gpu;
  if (gpu.is_on("ecc.unrepairable_memory"))
    return fail("some of its memory is faulty beyond repair", advice::take_out_of_service);
  std::vector<Ruling> rulings;
  for (const auto& [key, part] : {std::pair{GpuKey("ecc.channel_repair_pending"), "a memory channel"},
                                  {GpuKey("ecc.tpc_repair_pending"), "a pair of SMs (a TPC)"},
                                  {GpuKey("remapped_banks.pending"), "a bank of memory"}}) {
    if (gpu.is_on(key))
      rulings.push_back(warn(formatted("{} is waiting to be repaired", part), advice::reset_when_idle));
  }
  if (!rulings.empty()) return gravest(rulings);
  const Reading<Value> any = either(gpu["ecc.unrepairable_memory"], gpu["ecc.channel_repair_pending"]);
  return any ? pass("no repair is pending, and no memory is beyond repair") : skip(any.missing());
}

Ruling judge_inforom(const Subject& subject) {
  const Reading<std::string> checksum = subject.gpu.text("inforom.checksum_validation");
  if (!checksum) return skip(checksum.missing());
  if (*checksum == "valid") return pass("the InfoROM's checksum is valid");
  return warn("the InfoROM's checksum is wrong, so its record of errors and repairs may be damaged",
              "Ask the vendor to restore the InfoROM. You can keep using the GPU until then.");
}

Ruling judge_recovery_action(const Subject& subject) {
  const Reading<std::string> action = subject.gpu.text("gpu_recovery_action");
  if (!action) return skip(action.missing());
  if (*action == "None") return pass("the driver asks for no recovery");
  return fail("the driver asks for recovery: " + *action, advice_for_recovery(*action));
}

}  // namespace

std::span<const GpuRule> memory_rules() {
  static constexpr auto rules = std::to_array<GpuRule>({
      {"ecc.errors", judge_ecc_errors},
      {"ecc.corrected", judge_corrected_errors},
      {"ecc.mode", judge_ecc_mode},
      {"remapped_rows", judge_remapped_rows},
      {"retired_pages", judge_retired_pages},
      {"repair", judge_repairs},
      {"inforom", judge_inforom},
      {"recovery_action", judge_recovery_action},
  });
  return rules;
}

}  // namespace gpufacts::health
