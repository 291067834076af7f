#pragma once

#include <string>

#include <gpufacts/reading.hpp>

namespace gpufacts {

/// The records that the kernel still holds, one a line. Reading them often takes root.
Reading<std::string> read_kernel_log();

}  // namespace gpufacts
