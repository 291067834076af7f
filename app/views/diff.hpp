#pragma once

#include "analysis/comparison.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

/// The names are those of the machines, in the order in which they were compared.
Page diff_view(const std::vector<Group>& groups, const std::vector<std::string>& names, int columns);

}  // namespace gpufacts
