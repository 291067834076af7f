#pragma once

#include "views/profile_texts.hpp"

namespace gpufacts {

/// Equal ranks share a row. Empty for a single traced process.
TextTable rank_table(const Run& run, std::size_t most_rows);

}  // namespace gpufacts
