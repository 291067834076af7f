#include "base/pci.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

std::optional<unsigned> hex_up_to(std::string_view text, std::int64_t largest) {
  const auto number = parse_integer(text, 16);
  if (!number || *number < 0 || *number > largest) return std::nullopt;
  return static_cast<unsigned>(*number);
}

}  // namespace

std::optional<PciAddress> PciAddress::parse(std::string_view text) {
  const auto parts = split(text, ':');
  if (parts.size() < 2 || parts.size() > 3) return std::nullopt;
  const auto slot = split(parts.back(), '.');
  const auto domain = parts.size() == 3 ? hex_up_to(parts[0], 0xFFFFFFFF) : 0U;
  const auto bus = hex_up_to(parts[parts.size() - 2], 0xFF);
  const auto device = hex_up_to(slot[0], 0xFF);
  const auto function = slot.size() == 2 ? hex_up_to(slot[1], 7) : 0U;
  if (!domain || !bus || !device || !function || slot.size() > 2) return std::nullopt;
  return PciAddress{*domain, *bus, *device, *function};
}

std::string PciAddress::text() const { return formatted("{:08X}:{:02X}:{:02X}.{}", domain, bus, device, function); }

std::string PciAddress::sysfs_name() const {
  return formatted("{:04x}:{:02x}:{:02x}.{}", domain, bus, device, function);
}

std::string pci_id_text(std::uint32_t device_and_vendor) { return formatted("0x{:08X}", device_and_vendor); }

std::optional<unsigned> nvidia_device_id(std::string_view id_text) {
  const auto both = hex_up_to(id_text, 0xFFFFFFFF);
  if (!both || (*both & 0xFFFFU) != nvidia_vendor_id) return std::nullopt;
  return *both >> 16U;
}

}  // namespace gpufacts
