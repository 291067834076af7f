#pragma once

#include <new>
#include <stdexcept>

namespace gpufacts {

/// For users, who learn nothing from "std::bad_alloc". It allocates no memory.
inline const char* cause_of(const std::exception& error) noexcept {
  const bool wanted_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
                             dynamic_cast<const std::length_error*>(&error) != nullptr;
  return wanted_memory ? "this process ran out of host memory; check `ulimit -v` and the job's or container's limit"
                       : error.what();
}

}  // namespace gpufacts
