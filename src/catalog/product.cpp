#include "catalog/product.hpp"

#include "base/pci.hpp"

namespace gpufacts::catalog {

Product Product::of(const Gpu& gpu) {
  Product product;
  product.name = gpu.text("name").value_or("");
  product.is_name_shortened = product.name.ends_with("...") || product.name.ends_with("…");
  if (product.is_name_shortened) product.name.erase(product.name.find_last_of(" -") + 1);
  product.brand = gpu.text("brand").value_or("");
  product.capability = gpu.text("compute_cap").map([](const std::string& text) -> Reading<Capability> {
    const auto parsed = Capability::parse(text);
    if (!parsed) return Reason::implausible;
    return *parsed;
  });

  product.device_id = nvidia_device_id(gpu.text("pci.device_id").value_or(""));
  if (product.device_id) {
    product.chip = chip_with_device_id(*product.device_id);
  } else if (product.capability) {
    product.chip = only_chip_with(*product.capability);
  }
  // Where the driver and the id disagree, the driver is right.
  const Reading<std::string> architecture = gpu.text("architecture");
  if (product.chip != nullptr && architecture && !product.chip->architecture().starts_with(*architecture))
    product.chip = nullptr;
  if (!product.capability && product.chip != nullptr && product.chip->capability != 0) {
    product.capability = Capability{product.chip->capability};
  }
  return product;
}

bool Product::is_geforce() const {
  // A TITAN may carry the GeForce brand, but has the professional rates.
  return !is_named("TITAN") && (is_named("GeForce") || brand.starts_with("GeForce"));
}

bool Product::is_data_centre() const {
  if (chip == nullptr || chip->is_integrated() || name.empty() || is_geforce()) return false;
  if (is_named("Tesla") || is_named("Server")) return true;
  if (is_named("RTX") || is_named("Quadro") || is_named("TITAN")) return false;
  return chip->capability >= 80 || brand == "Tesla";
}

}  // namespace gpufacts::catalog
