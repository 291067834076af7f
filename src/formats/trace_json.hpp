#pragma once

#include "formats/json.hpp"
#include "model/run.hpp"

namespace gpufacts {

/// In the Trace Event format, which Perfetto opens.
Json to_trace(const Run& run);

}  // namespace gpufacts
