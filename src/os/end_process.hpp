#pragma once

#include <cstdint>

namespace gpufacts {

enum class Force { ask_to_end, kill };
/// Windows can only kill.
extern const bool can_ask_to_end;

/// Signals the process with this PID and start time, if it has a GPU open. Unless it is surely that process, nothing is
/// sent, and an Error says why.
void end_process(std::int64_t pid, double started, Force force);

}  // namespace gpufacts
