#pragma once

#include "terminal/line.hpp"
#include "top/scene.hpp"

namespace gpufacts::top {

/// As many of a GPU's history graphs as fit, in at most this many lines. Each column is one point; where the history
/// does not reach, the time axis goes on at the interval.
Page graphs(const Gpu& gpu, const std::deque<GraphPoint>& history, double interval, int columns, int lines);

}  // namespace gpufacts::top
