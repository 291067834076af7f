#pragma once

#include "terminal/line.hpp"
#include "top/state.hpp"

namespace gpufacts::top {

/// As many of a GPU's history graphs as fit, in at most this many lines.
Page graphs(const Gpu& gpu, const std::deque<GraphPoint>& history, int columns, int lines);

}  // namespace gpufacts::top
