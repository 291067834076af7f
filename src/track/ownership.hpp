#pragma once

#include "model/recording.hpp"

namespace gpufacts::track {

/// Whether a process on a GPU descends from this one. It is someone else's only where that is certain.
SeenProcess::Owner owner_of(const Process& process, bool was_there_before);

}  // namespace gpufacts::track
