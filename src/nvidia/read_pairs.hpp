#pragma once

#include "model/snapshot.hpp"

namespace gpufacts {

/// Every pair of these GPUs. A pair with a faulty GPU gets that GPU's reason, and no call.
std::vector<Pair> read_pairs(const std::vector<Gpu>& gpus, const FieldSet& wanted, double timeout_seconds);

}  // namespace gpufacts
