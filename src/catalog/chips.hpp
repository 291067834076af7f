#pragma once

#include <optional>
#include <string_view>

#include "catalog/capability.hpp"

namespace gpufacts::catalog {

struct Chip {
  std::string_view name;
  int capability;  ///< As in `sm_90`; 0 where unknown.
  int process_nm;  ///< 0 where unknown.

  [[nodiscard]] std::string_view architecture() const;
  /// Built into a processor: it shares the host's memory and has no PCIe link.
  [[nodiscard]] bool is_integrated() const { return name.ends_with('A') || name.ends_with('B'); }
};

const Chip* chip_with_device_id(unsigned pci_device_id);
/// For GPUs without a PCI id; null unless just one chip has that capability.
const Chip* only_chip_with(Capability capability);
std::optional<std::string_view> architecture_of(Capability capability);

}  // namespace gpufacts::catalog
