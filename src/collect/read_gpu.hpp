#pragma once

#include "collect/request.hpp"
#include "os/worker.hpp"

namespace gpufacts {

/// All that NVML says of one GPU, its instances and their processes. Stops early at a GPU that was not selected.
void read_gpu(unsigned index, const Request& request, Shared<Gpu>& result);

}  // namespace gpufacts
