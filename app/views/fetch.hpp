#pragma once

#include "model/snapshot.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

FieldSet fetch_fields();
/// GPUs whose cards would be the same share one.
Page fetch_view(const Snapshot& snapshot, int columns);

FieldSet gpu_list_fields();
Page gpu_list_view(const Snapshot& snapshot, int columns);

}  // namespace gpufacts
