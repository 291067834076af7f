#pragma once

#include "model/run.hpp"

namespace gpufacts {

/// Of the GPUs that are not left out, the most pressing first.
std::vector<Finding> findings_in(const Run& run);

}  // namespace gpufacts
