#pragma once

#include "catalog/product.hpp"

// What is normal for a board, so that the health rules raise no false alarm.
namespace gpufacts::catalog {

bool is_in_a_laptop(const Product& product);
/// A module on a baseboard, whose links are wired for it.
bool is_sxm(const Product& product);
/// For files, which do not give the default. Only the server parts whose memory has ECC built in are sure to.
bool ships_with_ecc_on(const Product& product);
/// An export model, with fewer NVLinks in use than its chip has.
bool has_cut_nvlinks(const Product& product);
/// A small card that servers often give eight lanes.
bool is_often_wired_x8(const Product& product);
/// One of four GPUs on a board.
bool shares_its_slot_four_ways(const Product& product);

/// Its arithmetic is held far below what its chip can do.
bool is_slow_by_design(const Product& product);
/// A datasheet or a capture bears out the rates that we have for it.
bool has_confirmed_rates(const Product& product);

}  // namespace gpufacts::catalog
