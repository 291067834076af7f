#pragma once

#include "catalog/product.hpp"

namespace gpufacts::catalog {

/// What one SM does in one clock. Tensor rates count dense operations with FP32 accumulate.
struct Rates {
  static constexpr int unknown = -1;  // 0 means that the card lacks the unit

  int fp32_lanes;
  int fp64_lanes;
  int tensor_cores = 0;
  int fp16 = 0;
  int bf16 = 0;
  int tf32 = 0;
  int fp8 = 0;
  int int8 = 0;
  int fp4 = 0;
  int tensor_fp64 = 0;
};

Reading<Rates> rates_of(const Product& product);

/// The clock at which the datasheet gives the tensor peaks below FP64.
double tensor_clock(Capability capability, double rated_hertz);

}  // namespace gpufacts::catalog
