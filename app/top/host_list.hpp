#pragma once

#include "top/layout.hpp"

namespace gpufacts::top {

/// A row for each host, problems first, around the chosen one. Its GPUs follow where there is room.
Frame host_list(const Scene& scene, const Choices& choices, int columns, int lines);

}  // namespace gpufacts::top
