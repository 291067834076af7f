#pragma once

#include <string>

#include "bench/math_variants.hpp"

namespace gpufacts::bench {

/// The kernel `multiply(tally, inputs, turns)`.
std::string math_ptx(const MathVariant& variant);

}  // namespace gpufacts::bench
