#pragma once

#include "analysis/case.hpp"

namespace gpufacts {

/// Why a GPU idled, as far as its own readings and the command's use of the host tell.
std::optional<Finding> finding_of_gaps(const Case& subject);

}  // namespace gpufacts
