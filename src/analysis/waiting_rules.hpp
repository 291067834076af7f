#pragma once

#include "analysis/case.hpp"

namespace gpufacts {

/// What a traced GPU waited for, and at which line.
std::vector<Finding> findings_of_waiting(const Case& subject);

}  // namespace gpufacts
