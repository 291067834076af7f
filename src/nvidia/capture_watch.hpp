#pragma once

#include "nvidia/handles.hpp"

// An event for a whole context spoils any capture of a graph, and CUDA has no call that tells whether one is under way.
namespace gpufacts::nvidia {

/// Whether the program has no thread but the calling one, so that no capture can begin before that thread begins it.
bool program_has_one_thread();
/// Takes a non-blocking stream of our own. True if it cannot tell. Only a program's one thread may ask.
bool program_has_ever_captured(StreamHandle stream);

}  // namespace gpufacts::nvidia
