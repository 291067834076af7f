#pragma once

#include <cstdint>

#include <gpufacts/reading.hpp>

#include "nvidia/handles.hpp"

// CUDA cannot list a process's streams, but it numbers them in order. Both calls need a current context.
namespace gpufacts::nvidia {

/// Every stream of ours must come from here, or it would be counted as the program's.
Reading<StreamHandle> make_own_stream(unsigned flags);
/// Whether the program has ever made more streams than that. True if it cannot tell, and where graphs or further
/// contexts have taken numbers.
bool program_has_more_streams_than(std::uint64_t count);

}  // namespace gpufacts::nvidia
