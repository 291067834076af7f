#pragma once

#include "collect/request.hpp"

namespace gpufacts {

/// Reads this machine. A broken driver or GPU shows in the result; only a selection that names no GPU throws.
Snapshot collect(const Request& request);

}  // namespace gpufacts
