#pragma once

#include "model/run.hpp"

namespace gpufacts {

/// In the Trace Event format, which Perfetto opens.
std::string trace_text(const Run& run);

}  // namespace gpufacts
