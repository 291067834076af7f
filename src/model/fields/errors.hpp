#pragma once

#include "model/field.hpp"

// Memory errors and their repair.
namespace gpufacts::rows {
using enum Unit;

inline constexpr auto ecc = group(Scope::gpu, "ECC", plain, {
  {"ecc.mode.current", enabled, "Mode", "Memory errors are detected and corrected"},
  {"ecc.mode.pending", enabled, "Mode after a reboot", "ECC mode after the next reboot"},
  {"ecc.errors.corrected.volatile.total", number, "Corrected errors since the driver loaded", {}, moving | detail},
  {"ecc.errors.corrected.aggregate.total", number, "Corrected errors ever", {}, moving | detail},
  {"ecc.errors.uncorrected.volatile.total", number, "Uncorrected errors since the driver loaded", {}, moving | detail},
  {"ecc.errors.uncorrected.aggregate.total", number, "Uncorrected errors ever", {}, moving | detail},
});

inline constexpr auto ecc_locations = group(Scope::gpu, "ECC by location", detail | moving, {
  {"ecc.errors.corrected.volatile.device_memory", number, "Corrected in device memory, since loading"},
  {"ecc.errors.corrected.volatile.dram", number, "Corrected in DRAM, since loading"},
  {"ecc.errors.corrected.volatile.register_file", number, "Corrected in registers, since loading"},
  {"ecc.errors.corrected.volatile.l1_cache", number, "Corrected in L1, since loading"},
  {"ecc.errors.corrected.volatile.l2_cache", number, "Corrected in L2, since loading"},
  {"ecc.errors.corrected.volatile.texture_memory", number, "Corrected in texture memory, since loading"},
  {"ecc.errors.corrected.volatile.cbu", number, "Corrected in the CBU, since loading"},
  {"ecc.errors.corrected.volatile.sram", number, "Corrected in SRAM, since loading"},
  {"ecc.errors.corrected.aggregate.device_memory", number, "Corrected in device memory, ever"},
  {"ecc.errors.corrected.aggregate.dram", number, "Corrected in DRAM, ever"},
  {"ecc.errors.corrected.aggregate.register_file", number, "Corrected in registers, ever"},
  {"ecc.errors.corrected.aggregate.l1_cache", number, "Corrected in L1, ever"},
  {"ecc.errors.corrected.aggregate.l2_cache", number, "Corrected in L2, ever"},
  {"ecc.errors.corrected.aggregate.texture_memory", number, "Corrected in texture memory, ever"},
  {"ecc.errors.corrected.aggregate.cbu", number, "Corrected in the CBU, ever"},
  {"ecc.errors.corrected.aggregate.sram", number, "Corrected in SRAM, ever"},
  {"ecc.errors.uncorrected.volatile.device_memory", number, "Uncorrected in device memory, since loading"},
  {"ecc.errors.uncorrected.volatile.dram", number, "Uncorrected in DRAM, since loading"},
  {"ecc.errors.uncorrected.volatile.register_file", number, "Uncorrected in registers, since loading"},
  {"ecc.errors.uncorrected.volatile.l1_cache", number, "Uncorrected in L1, since loading"},
  {"ecc.errors.uncorrected.volatile.l2_cache", number, "Uncorrected in L2, since loading"},
  {"ecc.errors.uncorrected.volatile.texture_memory", number, "Uncorrected in texture memory, since loading"},
  {"ecc.errors.uncorrected.volatile.cbu", number, "Uncorrected in the CBU, since loading"},
  {"ecc.errors.uncorrected.volatile.sram", number, "Uncorrected in SRAM, since loading"},
  {"ecc.errors.uncorrected.aggregate.device_memory", number, "Uncorrected in device memory, ever"},
  {"ecc.errors.uncorrected.aggregate.dram", number, "Uncorrected in DRAM, ever"},
  {"ecc.errors.uncorrected.aggregate.register_file", number, "Uncorrected in registers, ever"},
  {"ecc.errors.uncorrected.aggregate.l1_cache", number, "Uncorrected in L1, ever"},
  {"ecc.errors.uncorrected.aggregate.l2_cache", number, "Uncorrected in L2, ever"},
  {"ecc.errors.uncorrected.aggregate.texture_memory", number, "Uncorrected in texture memory, ever"},
  {"ecc.errors.uncorrected.aggregate.cbu", number, "Uncorrected in the CBU, ever"},
  {"ecc.errors.uncorrected.aggregate.sram", number, "Uncorrected in SRAM, ever"},
  {"ecc.errors.uncorrected.volatile.sram.parity", number, "Uncorrected in SRAM with parity, since loading"},
  {"ecc.errors.uncorrected.volatile.sram.secded", number, "Uncorrected in SRAM with SEC-DED, since loading"},
  {"ecc.errors.uncorrected.aggregate.sram.parity", number, "Uncorrected in SRAM with parity, ever"},
  {"ecc.errors.uncorrected.aggregate.sram.secded", number, "Uncorrected in SRAM with SEC-DED, ever"},
  {"ecc.errors.uncorrected.aggregate.sram.thresholdExceeded", yes_no, "SRAM errors call for a replacement"},
  {"ecc.errors.uncorrected.aggregate.sram.l2", number, "Uncorrected in L2's SRAM, ever"},
  {"ecc.errors.uncorrected.aggregate.sram.sm", number, "Uncorrected in the SMs' SRAM, ever"},
  {"ecc.errors.uncorrected.aggregate.sram.mcu", number, "Uncorrected in microcontrollers' SRAM, ever"},
  {"ecc.errors.uncorrected.aggregate.sram.pcie", number, "Uncorrected in PCIe's SRAM, ever"},
  {"ecc.errors.uncorrected.aggregate.sram.other", number, "Uncorrected in other SRAM, ever"},
});

inline constexpr auto repair = group(Scope::gpu, "Repair", detail, {
  {"gpu_recovery_action", text, "Recovery action", "What the driver asks for after a fault; None when all is well"},
  {"retired_pages.single_bit_ecc.count", number, "Pages retired for single-bit errors", {}, moving, "retired_pages.sbe"},
  {"retired_pages.double_bit.count", number, "Pages retired for a double-bit error", {}, moving, "retired_pages.dbe"},
  {"retired_pages.pending", yes_no, "A page waits for a reset to be retired"},
  {"remapped_rows.correctable", number, "Rows remapped for correctable errors", {}, moving, "remapped_rows.sbe"},
  {"remapped_rows.correctable_inactive", number, "Inactive remappings for correctable errors", {}, moving},
  {"remapped_rows.uncorrectable", number, "Rows remapped for uncorrectable errors", {}, moving, "remapped_rows.dbe"},
  {"remapped_rows.uncorrectable_inactive", number, "Inactive remappings for uncorrectable errors", {}, moving},
  {"remapped_rows.pending", yes_no, "A row waits for a reset to be remapped"},
  {"remapped_rows.failure", yes_no, "A remapping has failed"},
  {"remapped_rows.histogram.max", number, "Banks with all their spare rows", {}, moving},
  {"remapped_rows.histogram.high", number, "Banks with most of their spare rows", {}, moving},
  {"remapped_rows.histogram.partial", number, "Banks with some spare rows", {}, moving},
  {"remapped_rows.histogram.low", number, "Banks with few spare rows", {}, moving},
  {"remapped_rows.histogram.none", number, "Banks with no spare row", {}, moving},
});

}  // namespace gpufacts::rows
