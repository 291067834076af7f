#pragma once

#include "model/snapshot.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

FieldSet info_fields(bool with_topology, bool with_p2p);
Page info_view(const Snapshot& snapshot, const FieldSet& fields, int columns);
/// The lines that hold the text, each led by its GPU and group so that it stands alone.
Page filtered_info_view(const Snapshot& snapshot, const FieldSet& fields, std::string_view text);

}  // namespace gpufacts
