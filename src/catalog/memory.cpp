#include "catalog/memory.hpp"

namespace gpufacts::catalog {
namespace {

struct Rule {
  std::string_view chip_prefix;
  double from_mhz;
  std::string_view type;
  bool geforce_only = false;
};

// The first rule that fits wins.
constexpr std::array rules{
    Rule{"GK20A", 0, ""},          Rule{"GM20B", 0, "LPDDR4"},
    Rule{"GP10B", 0, "LPDDR4"},    Rule{"GV11B", 0, "LPDDR4X"},
    Rule{"GA10B", 0, "LPDDR5"},    Rule{"GB10B", 0, "LPDDR5X"},
    Rule{"GB20B", 0, "LPDDR5X"},   Rule{"GK", 1200, "GDDR5"},
    Rule{"GK", 0, "DDR3"},         Rule{"GM10", 1200, "GDDR5"},
    Rule{"GM10", 0, "DDR3"},       Rule{"GM20", 0, "GDDR5"},
    Rule{"GP100", 0, "HBM2"},      Rule{"GP102", 4500, "GDDR5X"},
    Rule{"GP104", 4500, "GDDR5X"}, Rule{"GP106", 5000, "GDDR5X"},
    Rule{"GP108", 1200, "GDDR5"},  Rule{"GP108", 0, "DDR4"},
    Rule{"GP", 0, "GDDR5"},        Rule{"GV100", 0, "HBM2"},
    Rule{"TU11", 4500, "GDDR6"},   Rule{"TU11", 0, "GDDR5"},
    Rule{"TU", 0, "GDDR6"},        Rule{"GA100", 1500, "HBM2e"},
    Rule{"GA100", 0, "HBM2"},      Rule{"GA", 9500, "GDDR6X", true},
    Rule{"GA", 0, "GDDR6"},        Rule{"AD", 10250, "GDDR6X", true},  // an RTX 4070 at 10001 MHz is the GDDR6 edition
    Rule{"AD", 0, "GDDR6"},        Rule{"GH100", 2900, "HBM3e"},
    Rule{"GH100", 2000, "HBM3"},   Rule{"GH100", 0, "HBM2e"},
    Rule{"GB10", 0, "HBM3e"},      Rule{"GB11", 0, "HBM3e"},
    Rule{"GB207", 10250, "GDDR7"}, Rule{"GB207", 0, "GDDR6", true},  // the desktop RTX 5050
    Rule{"GB20", 0, "GDDR7"},
};

}  // namespace

Reading<std::string_view> memory_type(const Product& product, const Reading<double>& clock_hertz) {
  if (product.has_chip("GB207") && product.is_named("Laptop")) return std::string_view("GDDR7");
  for (const Rule& rule : rules) {
    if (!product.has_chip(rule.chip_prefix) || (rule.geforce_only && !product.is_geforce())) continue;
    if (rule.type.empty()) break;
    if (rule.from_mhz == 0) return rule.type;
    if (!clock_hertz) return clock_hertz.missing();
    if (*clock_hertz >= rule.from_mhz * 1e6) return rule.type;
  }
  return Reason::not_in_catalogue;
}

Reading<double> memory_bandwidth(const Product& product, const Reading<double>& clock_hertz,
                                 const Reading<double>& bus_bits) {
  // The factor between clock and data rate is a property of the memory, so an unknown generation has none.
  if (product.chip == nullptr && !(product.capability && architecture_of(*product.capability))) {
    return product.capability ? Missing{Reason::not_in_catalogue} : product.capability.missing();
  }
  const bool clock_is_data_rate = product.has_chip("GB20B");
  if (product.chip != nullptr && product.chip->is_integrated() && !clock_is_data_rate) {
    return unsupported("a Jetson's driver misreports its memory clock and bus");
  }
  return combine(clock_hertz, bus_bits,
                 [&](double hertz, double bits) { return (clock_is_data_rate ? 1 : 2) * hertz * bits / 8; });
}

}  // namespace gpufacts::catalog
