#pragma once

#include "model/snapshot.hpp"
#include "terminal/line.hpp"

// The report of the CUDA sample deviceQuery, whose labels and spacing scripts rely on.
namespace gpufacts {

FieldSet device_query_fields(bool with_peers);
Page device_query_view(const Snapshot& snapshot, bool with_peers);
bool device_query_passes(const Snapshot& snapshot);

}  // namespace gpufacts
