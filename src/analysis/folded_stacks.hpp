#pragma once

#include "model/place.hpp"

// Python stacks as a reader wants them.
namespace gpufacts {

/// From the outermost frame in. Of each run of a framework's frames, only the innermost stays.
std::vector<StackId> folded_path(const Stacks& stacks, StackId stack);
/// "model.py:12 in forward", or only the function of a framework's frame.
std::string frame_label(const StackFrame& frame);

}  // namespace gpufacts
