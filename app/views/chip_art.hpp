#pragma once

#include "terminal/line.hpp"

namespace gpufacts {

/// A die between memory stacks, with a word on it.
Page chip_art(std::string_view inscription);

}  // namespace gpufacts
