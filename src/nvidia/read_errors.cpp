#include "base/text.hpp"
#include "nvidia/probe.hpp"

namespace gpufacts {
namespace {
using namespace nvml;

// These fields' names spell out their call's arguments: ecc.errors.KIND.PERIOD.LOCATION.
void read_counters(Probe& p) {
  constexpr std::array<std::pair<std::string_view, MemoryLocation>, 8> locations{{
      {"device_memory", dram},
      {"dram", dram},
      {"register_file", register_file},
      {"l1_cache", l1_cache},
      {"l2_cache", l2_cache},
      {"texture_memory", texture_memory},
      {"cbu", cbu},
      {"sram", sram},
  }};
  for (const Field& field : field_table) {
    if (!field.name.starts_with("ecc.errors.") || !p.needs(field)) continue;
    const auto parts = split(field.name, '.');
    if (parts.size() != 5) continue;
    const ErrorKind kind = parts[2] == "corrected" ? corrected : uncorrected;
    const ErrorPeriod period = parts[3] == "volatile" ? since_loading : lifetime;
    if (parts[4] == "total") p.read_field(field, p.call(DeviceGetTotalEccErrors, kind, period));
    for (const auto& [name, location] : locations) {
      if (parts[4] == name) p.read_field(field, p.call(DeviceGetMemoryErrorCounter, kind, period, location));
    }
  }
}

void read_sram(Probe& p) {
  const auto errors = p.call(DeviceGetSramEccErrorStatus);
  p.read("ecc.errors.uncorrected.volatile.sram.parity", errors, &SramErrors::recent_parity);
  p.read("ecc.errors.uncorrected.volatile.sram.secded", errors, &SramErrors::recent_secded);
  p.read("ecc.errors.uncorrected.aggregate.sram.parity", errors, &SramErrors::lifetime_parity);
  p.read("ecc.errors.uncorrected.aggregate.sram.secded", errors, &SramErrors::lifetime_secded);
  p.read("ecc.errors.uncorrected.aggregate.sram.thresholdExceeded", errors, &SramErrors::threshold_exceeded);
  p.read("ecc.errors.uncorrected.aggregate.sram.l2", errors, &SramErrors::in_l2);
  p.read("ecc.errors.uncorrected.aggregate.sram.sm", errors, &SramErrors::in_sm);
  p.read("ecc.errors.uncorrected.aggregate.sram.mcu", errors, &SramErrors::in_mcu);
  p.read("ecc.errors.uncorrected.aggregate.sram.pcie", errors, &SramErrors::in_pcie);
  p.read("ecc.errors.uncorrected.aggregate.sram.other", errors, &SramErrors::elsewhere);
}

void read_repairs(Probe& p) {
  p.read("gpu_recovery_action", p.field(recovery_action),
         Names{"None", "Reset", "Reboot", "Drain P2P", "Drain and Reset", "Recover IMEX Domain", "Bus Reset",
               "System Reboot"});
  p.read("ecc.unrepairable_memory", p.call(DeviceGetUnrepairableMemoryFlag_v1), &UnrepairableMemory::is_present);
  const auto pending = p.call(DeviceGetRepairStatus);
  p.read("ecc.channel_repair_pending", pending, &PendingRepairs::channel);
  p.read("ecc.tpc_repair_pending", pending, &PendingRepairs::tpc);
  p.read("remapped_banks.pending", p.field(pending_bank_remapping), [](double flag) { return flag != 0; });
  p.read("retired_pages.single_bit_ecc.count", p.field(retired_single_bit));
  p.read("retired_pages.double_bit.count", p.field(retired_double_bit));
  p.read("retired_pages.pending", p.call(DeviceGetRetiredPagesPendingStatus));
  const auto remapped = p.call(DeviceGetRemappedRows);
  p.read("remapped_rows.correctable", remapped, output<0>);
  p.read("remapped_rows.uncorrectable", remapped, output<1>);
  p.read("remapped_rows.pending", remapped, output<2>);
  p.read("remapped_rows.failure", remapped, output<3>);
  p.read("remapped_rows.correctable_inactive", p.field(inactive_correctable_rows));
  p.read("remapped_rows.uncorrectable_inactive", p.field(inactive_uncorrectable_rows));
  const auto spare = p.call(DeviceGetRowRemapperHistogram);
  p.read("remapped_rows.histogram.max", spare, &SpareRows::max);
  p.read("remapped_rows.histogram.high", spare, &SpareRows::high);
  p.read("remapped_rows.histogram.partial", spare, &SpareRows::partial);
  p.read("remapped_rows.histogram.low", spare, &SpareRows::low);
  p.read("remapped_rows.histogram.none", spare, &SpareRows::none);
}

}  // namespace

void read_errors(Probe& p) {
  const auto mode = p.call(DeviceGetEccMode);
  p.read("ecc.mode.current", mode, output<0>);
  p.read("ecc.mode.pending", mode, output<1>);
  p.read("ecc.mode.default", p.call(DeviceGetDefaultEccMode));
  read_counters(p);
  read_sram(p);
  read_repairs(p);
}

}  // namespace gpufacts
