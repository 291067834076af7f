#pragma once

#include "analysis/comparison.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

/// What could not be compared, in sentences. The names are those of the machines, in the order of the comparison.
std::vector<std::string> diff_notes(const std::vector<Shortfall>& shortfalls, const std::vector<std::string>& names);
Page diff_view(const std::vector<Group>& groups, const std::vector<std::string>& notes,
               const std::vector<std::string>& names, int columns);

}  // namespace gpufacts
