#pragma once

#include "model/run.hpp"

namespace gpufacts {

/// Adds when the GPU worked, and for whom. It is left out only where the work is surely not the command's.
RunGpu attributed(Recording recording, bool has_command, bool is_hidden_from_command);

}  // namespace gpufacts
