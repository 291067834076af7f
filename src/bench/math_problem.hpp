#pragma once

#include <cstdint>
#include <vector>

#include "bench/math_variants.hpp"

namespace gpufacts::bench {

/// Random whole numbers, small enough that no sum is ever rounded. The last two steps undo the first two, so D is
/// known to the bit however long a kernel runs, and a wrong sum at any moment stays in D to the end. Zeros would
/// draw half the power, and never throttle.
struct MathProblem {
  std::vector<unsigned char> inputs;  ///< Every A, then every B.
  std::uint64_t checksum = 0;         ///< Of one D: each element's bits times twice its position plus one.

  explicit MathProblem(const MathVariant& variant);
};

}  // namespace gpufacts::bench
