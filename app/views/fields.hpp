#pragma once

#include "terminal/line.hpp"

namespace gpufacts {

Page fields_view(int columns);

}  // namespace gpufacts
