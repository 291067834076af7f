#pragma once

#include "catalog/product.hpp"

namespace gpufacts::catalog {

/// The driver does not name the type. It follows from the chip, the product line and the highest memory clock.
Reading<std::string_view> memory_type(const Product& product, const Reading<double>& clock_hertz);

Reading<double> memory_bandwidth(const Product& product, const Reading<double>& clock_hertz,
                                 const Reading<double>& bus_bits);

}  // namespace gpufacts::catalog
