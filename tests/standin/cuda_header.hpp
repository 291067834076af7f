#pragma once

// NVIDIA's header with each function under the name of its symbol. Without this switch it renames cuDeviceGetUuid to
// cuDeviceGetUuid_v2, and leaves the older one undeclared.
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
