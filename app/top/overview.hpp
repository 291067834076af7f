#pragma once

#include "terminal/line.hpp"
#include "top/scene.hpp"

namespace gpufacts::top {

struct Overview {
  Page page;
  std::size_t chosen_line = 0;
};

/// Headings, then a line for each GPU, each instance and each host without a GPU to show. Columns and bars that do not
/// fit are left out, the least telling first.
Overview overview(const Scene& scene, const Gpu* chosen, int columns);

/// How many lines that takes.
int overview_height(const Scene& scene);

}  // namespace gpufacts::top
