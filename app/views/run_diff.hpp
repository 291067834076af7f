#pragma once

#include "analysis/run_comparison.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

/// The names say which file and command each side is.
Page run_diff_view(const RunComparison& comparison, const std::string& before_name, const std::string& after_name,
                   int columns);

}  // namespace gpufacts
