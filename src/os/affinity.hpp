#pragma once

#include <vector>

#include <gpufacts/reading.hpp>

namespace gpufacts {

/// Narrows the calling thread to those of its allowed CPUs that are near the GPU, and lists them. Where there are
/// none, it changes nothing.
Reading<std::vector<unsigned>> pin_calling_thread_to(const std::vector<unsigned>& near);

}  // namespace gpufacts
