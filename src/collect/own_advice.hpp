#pragma once

#include "model/advice.hpp"
#include "os/host.hpp"

namespace gpufacts::advice {

/// In the terms of the system that this runs on.
inline std::string here(std::string_view advice) {
  return this_system == OperatingSystem::windows ? on_windows(advice) : std::string(advice);
}

}  // namespace gpufacts::advice
