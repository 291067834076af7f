#include "catalog/boards.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gpufacts::catalog {
namespace {

// From Maxwell on, the spans of the ids that the PCI ID database or NVIDIA's list of GPUs calls mobile.
constexpr auto laptop_ids = std::to_array<std::pair<unsigned, unsigned>>({
    {0x1340, 0x137F}, {0x1390, 0x139F}, {0x13B0, 0x13B6}, {0x13D7, 0x13DA}, {0x13F8, 0x13FB}, {0x1427, 0x1427},
    {0x1436, 0x1436}, {0x1617, 0x161A}, {0x1667, 0x1667}, {0x1676, 0x1676}, {0x174D, 0x174E}, {0x179C, 0x179C},
    {0x1BA0, 0x1BAA}, {0x1BB5, 0x1BBB}, {0x1BE0, 0x1BE1}, {0x1C20, 0x1C2D}, {0x1C60, 0x1C62}, {0x1C8C, 0x1C9F},
    {0x1CBA, 0x1CBD}, {0x1CCC, 0x1CCD}, {0x1D10, 0x1D7F}, {0x1E90, 0x1EAF}, {0x1EB5, 0x1EB6}, {0x1ED0, 0x1EDF},
    {0x1EF5, 0x1EF5}, {0x1F10, 0x1F3F}, {0x1F50, 0x1F7F}, {0x1F90, 0x1FA1}, {0x1FB6, 0x1FBC}, {0x1FD0, 0x1FDF},
    {0x1FF9, 0x1FF9}, {0x2190, 0x219F}, {0x21D0, 0x21DF}, {0x2420, 0x243F}, {0x2460, 0x247F}, {0x249C, 0x24A4},
    {0x24B6, 0x24BB}, {0x24DC, 0x24FF}, {0x2520, 0x2523}, {0x2560, 0x2563}, {0x25A0, 0x25AD}, {0x25B5, 0x25B5},
    {0x25B8, 0x25BD}, {0x25E0, 0x25FF}, {0x2717, 0x273F}, {0x2757, 0x277F}, {0x27A0, 0x27AF}, {0x27BA, 0x27BB},
    {0x27E0, 0x27FF}, {0x2820, 0x283F}, {0x2860, 0x287F}, {0x28A0, 0x28AF}, {0x28B8, 0x28BF}, {0x28E0, 0x28FF},
    {0x2C18, 0x2C1F}, {0x2C38, 0x2C39}, {0x2C58, 0x2C5F}, {0x2C77, 0x2C79}, {0x2D18, 0x2D1F}, {0x2D38, 0x2D3F},
    {0x2D58, 0x2D7F}, {0x2D98, 0x2D9F}, {0x2DB8, 0x2DBF}, {0x2DD8, 0x2DFF}, {0x2F18, 0x2F1F}, {0x2F38, 0x2F3F},
    {0x2F58, 0x2F5F},
});

bool is_one_of(const Product& product, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return product.is_named(word); });
}

}  // namespace

bool is_in_a_laptop(const Product& product) {
  const unsigned id = product.device_id.value_or(0);
  if (std::ranges::any_of(laptop_ids, [&](const auto& span) { return id >= span.first && id <= span.second; }))
    return true;
  return is_one_of(product, {"Laptop", "Mobile", "Max-Q Design"}) || contains(product.name, "GeForce MX");
}

bool is_sxm(const Product& product) {
  if (contains(product.name, "SXM")) return true;
  // From Hopper on, it is the cards that say what they are.
  const bool is_a_card = contains(lower(product.name), "pcie") || product.is_named("NVL");
  return !is_a_card && !product.is_name_shortened &&
         is_one_of(product, {"H100", "H200", "H800", "H20", "B100", "B200", "B300"});
}

bool ships_with_ecc_on(const Product& product) {
  return is_one_of(product, {"P100", "V100", "V100S", "A30", "A100", "A800", "H100", "H200", "H800", "H20", "GH200",
                             "B200", "B300", "GB200", "GB300"});
}

bool has_cut_nvlinks(const Product& product) { return is_one_of(product, {"A800", "H800"}); }

bool is_often_wired_x8(const Product& product) { return is_one_of(product, {"T4", "T4G", "L4"}); }

bool shares_its_slot_four_ways(const Product& product) { return product.is_named("A16"); }

bool is_slow_by_design(const Product& product) { return is_one_of(product, {"6000D", "CMP", "P102", "P104", "P106"}); }

bool has_confirmed_rates(const Product& product) {
  if (product.is_geforce()) return !product.is_named("D") && !product.name.ends_with('D');
  return is_one_of(product, {"K80", "P100", "V100", "T4", "A100", "A10", "A40", "A6000", "L4", "L40S", "RTX 6000 Ada",
                             "H100", "H200", "GH200", "B200", "GB200", "RTX PRO 6000"});
}

}  // namespace gpufacts::catalog
