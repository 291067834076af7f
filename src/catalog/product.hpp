#pragma once

#include <optional>
#include <string>

#include "catalog/chips.hpp"
#include "model/snapshot.hpp"

namespace gpufacts::catalog {

/// What the catalogue's rules go by.
struct Product {
  std::string name;
  /// nvidia-smi's table has cut it. The name then holds only the words that are surely whole.
  bool is_name_shortened = false;
  std::string brand;
  std::optional<unsigned> device_id;
  const Chip* chip = nullptr;
  Reading<Capability> capability;

  static Product of(const Gpu& gpu);

  [[nodiscard]] bool is_named(std::string_view word) const { return contains_word(name, word); }
  [[nodiscard]] bool has_chip(std::string_view prefix) const {
    return chip != nullptr && chip->name.starts_with(prefix);
  }
  [[nodiscard]] bool is_geforce() const;
  /// A server part, whose highest clock is also its rated one.
  [[nodiscard]] bool is_data_centre() const;
};

}  // namespace gpufacts::catalog
