#include "formats/lspci_text.hpp"

#include <set>

#include "base/text.hpp"
#include "formats/saved_limits.hpp"

namespace gpufacts {
namespace {

constexpr std::size_t longest_lspci_line = 300;

unsigned device_id_in(std::string_view line) {
  constexpr std::string_view vendor = "[10de:";
  const std::size_t at = line.find(vendor);
  return at == std::string_view::npos
             ? 0
             : static_cast<unsigned>(parse_integer(line.substr(at + vendor.size(), 4), 16).value_or(0) & 0xFFFF);
}

// "NVIDIA Corporation GA102GL [RTX A5000] [10de:2231] (rev a1)" is an "NVIDIA RTX A5000".
std::string name_in(std::string_view line) {
  const std::string_view description = line.substr(line.find("NVIDIA"));
  const std::size_t opening = description.find('[');
  if (opening == std::string_view::npos) return "";
  const std::string_view name = split(description.substr(opening + 1), ']').front();
  return name.starts_with("10de:") || name.starts_with("VGA") ? "" : "NVIDIA " + valid_utf8(name);
}

}  // namespace

// 0000:65:00.0 VGA compatible controller [0300]: NVIDIA Corporation GA102GL [RTX A5000] [10de:2231] (rev a1)
//         Kernel driver in use: nouveau
PciListing listing_from_lspci(std::string_view text) {
  PciListing listing;
  std::set<PciAddress> switches;
  PciListing::Card* card = nullptr;
  for (std::string_view line : split(text, '\n')) {
    line = trim(line.substr(0, longest_lspci_line));
    const std::string_view first = line.substr(0, line.find(' '));
    if (const auto address = contains(first, ".") ? PciAddress::parse(first) : std::nullopt) {
      card = nullptr;
      if (!contains(line, ": NVIDIA") || listing.cards.size() + switches.size() >= RowLimits().gpus) continue;
      if (line.substr(first.size()).starts_with(" Bridge")) switches.insert(*address);
      // A card's further functions are virtual ones.
      if (address->function != 0 || !(contains(line, "VGA compatible") || contains(line, "3D controller"))) continue;
      card = &listing.cards.try_emplace(*address, PciListing::Card{{*address, nvidia_vendor_id, 0, "", false}})
                  .first->second;
      card->device_id = std::max(card->device_id, device_id_in(line));
      card->is_off_the_bus |= contains(line, "(rev ff)");
      if (card->name.empty()) card->name = name_in(line);
    } else if (constexpr std::string_view label = "Kernel driver in use: ";
               card != nullptr && line.starts_with(label)) {
      card->kernel_driver = valid_utf8(line.substr(label.size()));
      card->tells_its_driver = true;
    } else if (card != nullptr && (line.starts_with("Flags: ") || line.starts_with("Control: "))) {
      card->tells_its_driver = true;
    }
  }
  listing.switches = switches.size();
  return listing;
}

}  // namespace gpufacts
