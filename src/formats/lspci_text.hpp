#pragma once

#include <map>
#include <string>
#include <string_view>

#include "os/sysfs.hpp"

namespace gpufacts {

/// NVIDIA's devices in what `lspci` printed, in one of its forms or in several.
struct PciListing {
  struct Card : sysfs::Card {
    std::string name{};
    /// Only a verbose listing says which module holds a card.
    bool tells_its_driver = false;
    /// Every byte that was read of it was ff.
    bool is_off_the_bus = false;
  };
  std::map<PciAddress, Card> cards;
  std::size_t switches = 0;
};

PciListing listing_from_lspci(std::string_view text);

}  // namespace gpufacts
