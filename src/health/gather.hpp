#pragma once

#include "collect/request.hpp"
#include "health/rules.hpp"

namespace gpufacts::health {

/// Reads this machine twice, 300 ms apart, and the kernel log. It creates no context. The request's fields are added.
Evidence gather_evidence(Request request);

}  // namespace gpufacts::health
