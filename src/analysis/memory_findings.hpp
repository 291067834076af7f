#pragma once

#include "analysis/case.hpp"

namespace gpufacts {

/// Memory that was full when the command failed, or else that grows steadily.
std::optional<Finding> finding_of_memory(const Case& subject);

}  // namespace gpufacts
