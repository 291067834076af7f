#pragma once

#include "model/snapshot.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

FieldSet status_fields();
Page status_view(const Snapshot& snapshot, int columns);

}  // namespace gpufacts
