#pragma once

#include "terminal/line.hpp"
#include "top/choices.hpp"

namespace gpufacts::top {

struct Frame {
  Page page{};
  Window window{};
};

/// The whole screen: never more lines or columns than given.
Frame layout(const Scene& scene, const Choices& choices, int columns, int lines);

}  // namespace gpufacts::top
