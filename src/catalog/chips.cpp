#include "catalog/chips.hpp"

#include <algorithm>
#include <array>

namespace gpufacts::catalog {
namespace {

constexpr std::array chips{
    Chip{"GK104", 30, 28}, Chip{"GK106", 30, 28}, Chip{"GK107", 30, 28}, Chip{"GK20A", 32, 28}, Chip{"GK110", 35, 28},
    Chip{"GK180", 35, 28}, Chip{"GK208", 35, 28}, Chip{"GK210", 37, 28}, Chip{"GM107", 50, 28}, Chip{"GM108", 50, 28},
    Chip{"GM200", 52, 28}, Chip{"GM204", 52, 28}, Chip{"GM206", 52, 28}, Chip{"GM20B", 53, 20}, Chip{"GP100", 60, 16},
    Chip{"GP102", 61, 16}, Chip{"GP104", 61, 16}, Chip{"GP106", 61, 16}, Chip{"GP107", 61, 14}, Chip{"GP108", 61, 14},
    Chip{"GP10B", 62, 16}, Chip{"GV100", 70, 12}, Chip{"GV11B", 72, 12}, Chip{"TU102", 75, 12}, Chip{"TU104", 75, 12},
    Chip{"TU106", 75, 12}, Chip{"TU116", 75, 12}, Chip{"TU117", 75, 12}, Chip{"GA100", 80, 7},  Chip{"GA102", 86, 8},
    Chip{"GA103", 86, 8},  Chip{"GA104", 86, 8},  Chip{"GA106", 86, 8},  Chip{"GA107", 86, 8},  Chip{"GA10B", 87, 8},
    Chip{"AD102", 89, 5},  Chip{"AD103", 89, 5},  Chip{"AD104", 89, 5},  Chip{"AD106", 89, 5},  Chip{"AD107", 89, 5},
    Chip{"GH100", 90, 5},  Chip{"GB100", 100, 5}, Chip{"GB102", 100, 5}, Chip{"GB110", 103, 5}, Chip{"GB112", 103, 5},
    Chip{"GB10B", 110, 0}, Chip{"GB120", 0, 0},   Chip{"GB202", 120, 5}, Chip{"GB203", 120, 5}, Chip{"GB205", 120, 5},
    Chip{"GB206", 120, 5}, Chip{"GB207", 120, 5}, Chip{"GB20B", 121, 3}, Chip{"GR100", 0, 0},   Chip{"GR102", 0, 0},
};

struct IdRange {
  unsigned first;
  unsigned last;
  std::string_view chip;
};

// Each range spans the ids that the PCI ID database lists for the chip. An id between ranges is unknown.
constexpr std::array id_ranges{
    IdRange{0x0FC0, 0x0FFF, "GK107"}, IdRange{0x1001, 0x1023, "GK110"}, IdRange{0x1024, 0x1024, "GK180"},
    IdRange{0x1026, 0x102A, "GK110"}, IdRange{0x102D, 0x102D, "GK210"}, IdRange{0x102E, 0x103F, "GK110"},
    IdRange{0x1180, 0x11BF, "GK104"}, IdRange{0x11C0, 0x11FF, "GK106"}, IdRange{0x1280, 0x12BA, "GK208"},
    IdRange{0x130B, 0x130B, "GK110"}, IdRange{0x1340, 0x137D, "GM108"}, IdRange{0x1380, 0x139D, "GM107"},
    IdRange{0x13AD, 0x13AE, "GM204"}, IdRange{0x13B0, 0x13BD, "GM107"}, IdRange{0x13BE, 0x13FB, "GM204"},
    IdRange{0x1401, 0x1436, "GM206"}, IdRange{0x15C2, 0x15FF, "GP100"}, IdRange{0x1613, 0x1676, "GM204"},
    IdRange{0x1725, 0x172F, "GP100"}, IdRange{0x174D, 0x174E, "GM108"}, IdRange{0x1789, 0x179C, "GM107"},
    IdRange{0x17C2, 0x17FD, "GM200"}, IdRange{0x1B00, 0x1B78, "GP102"}, IdRange{0x1B80, 0x1BE1, "GP104"},
    IdRange{0x1C00, 0x1C70, "GP106"}, IdRange{0x1C81, 0x1CFB, "GP107"}, IdRange{0x1D01, 0x1D56, "GP108"},
    IdRange{0x1D81, 0x1DF6, "GV100"}, IdRange{0x1E02, 0x1E78, "TU102"}, IdRange{0x1E81, 0x1EF5, "TU104"},
    IdRange{0x1F02, 0x1F76, "TU106"}, IdRange{0x1F81, 0x1FF9, "TU117"}, IdRange{0x2080, 0x20FF, "GA100"},
    IdRange{0x2182, 0x21D1, "TU116"}, IdRange{0x2200, 0x223F, "GA102"}, IdRange{0x22D1, 0x22D1, "GB20B"},
    IdRange{0x2302, 0x23F0, "GH100"}, IdRange{0x2414, 0x2460, "GA103"}, IdRange{0x2480, 0x24FA, "GA104"},
    IdRange{0x2501, 0x2571, "GA106"}, IdRange{0x2582, 0x25FB, "GA107"}, IdRange{0x2681, 0x26F5, "AD102"},
    IdRange{0x2702, 0x2770, "AD103"}, IdRange{0x2782, 0x27FB, "AD104"}, IdRange{0x2803, 0x2878, "AD106"},
    IdRange{0x2882, 0x28F8, "AD107"}, IdRange{0x2900, 0x297E, "GB100"}, IdRange{0x2980, 0x29F1, "GB102"},
    IdRange{0x2B00, 0x2B00, "GB10B"}, IdRange{0x2B85, 0x2BBC, "GB202"}, IdRange{0x2C02, 0x2C79, "GB203"},
    IdRange{0x2D04, 0x2D79, "GB206"}, IdRange{0x2D83, 0x2DF9, "GB207"}, IdRange{0x2E03, 0x2E2A, "GB20B"},
    IdRange{0x2F04, 0x2F58, "GB205"}, IdRange{0x3000, 0x3040, "GR100"}, IdRange{0x30C0, 0x30C0, "GR102"},
    IdRange{0x3180, 0x31FE, "GB110"}, IdRange{0x3200, 0x323E, "GB112"}, IdRange{0x3340, 0x3340, "GB120"},
};

constexpr auto architectures = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"GK", "Kepler"},
    {"GM", "Maxwell"},
    {"GP", "Pascal"},
    {"GV", "Volta"},
    {"TU", "Turing"},
    {"GA", "Ampere"},
    {"AD", "Ada Lovelace"},
    {"GH", "Hopper"},
    {"GB", "Blackwell"},
    {"GR", "Rubin"},
});

constexpr const auto* architecture_row(std::string_view chip) {
  return std::find_if(architectures.begin(), architectures.end(),
                      [&](const auto& row) { return chip.starts_with(row.first); });
}

constexpr const Chip* chip_named(std::string_view name) {
  return std::find_if(chips.begin(), chips.end(), [&](const Chip& chip) { return chip.name == name; });
}

static_assert(std::all_of(chips.begin(), chips.end(),
                          [](const Chip& chip) { return architecture_row(chip.name) != architectures.end(); }));
static_assert(std::all_of(id_ranges.begin(), id_ranges.end(),
                          [](const IdRange& range) { return chip_named(range.chip) != chips.end(); }));

}  // namespace

std::string_view Chip::architecture() const { return architecture_row(name)->second; }

const Chip* chip_with_device_id(unsigned pci_device_id) {
  for (const IdRange& range : id_ranges) {
    if (pci_device_id >= range.first && pci_device_id <= range.last) return chip_named(range.chip);
  }
  return nullptr;
}

const Chip* only_chip_with(Capability capability) {
  const auto has_it = [&](const Chip& chip) { return chip.capability == capability.number; };
  if (std::count_if(chips.begin(), chips.end(), has_it) != 1) return nullptr;
  return std::find_if(chips.begin(), chips.end(), has_it);
}

std::optional<std::string_view> architecture_of(Capability capability) {
  for (const Chip& chip : chips) {
    if (chip.capability == capability.number) return chip.architecture();
  }
  // cuda.h gives Rubin's first capability, but no source says which chip has it.
  constexpr int first_of_rubin = 107;
  return capability.number == first_of_rubin ? std::optional<std::string_view>("Rubin") : std::nullopt;
}

}  // namespace gpufacts::catalog
