#pragma once

#include "model/snapshot.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

FieldSet topo_fields();
Page topo_view(const Snapshot& snapshot, int columns);

}  // namespace gpufacts
