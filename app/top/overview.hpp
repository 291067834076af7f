#pragma once

#include "terminal/line.hpp"
#include "top/state.hpp"

namespace gpufacts::top {

/// Headings, then a line for each GPU. Columns that do not fit are left out, the least telling first.
Page overview(const Scene& scene, std::size_t chosen, int columns);

}  // namespace gpufacts::top
