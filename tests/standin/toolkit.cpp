// The toolkit's libraries, each built from this file: its two stubs for linking, and its runtime.
#include <cstdio>

#if defined(NVML_STUB)
#include <nvml.h>

namespace {
nvmlReturn_t refuse() {
  std::puts("!!! WARNING: this is a stub library, for building only. Run with the one that the driver installs. !!!");
  return NVML_ERROR_DRIVER_NOT_LOADED;
}
}  // namespace

nvmlReturn_t nvmlInit_v2() { return refuse(); }
nvmlReturn_t nvmlSystemGetNVMLVersion(char* /*version*/, unsigned /*length*/) { return refuse(); }
nvmlReturn_t nvmlSystemGetDriverVersion(char* /*version*/, unsigned /*length*/) { return refuse(); }
nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* /*count*/) { return refuse(); }
#elif defined(CUDA_STUB)
#include <cuda.h>

CUresult cuInit(unsigned /*flags*/) { return CUDA_ERROR_STUB_LIBRARY; }
CUresult cuDriverGetVersion(int* /*version*/) { return CUDA_ERROR_STUB_LIBRARY; }
CUresult cuGetErrorName(CUresult /*status*/, const char** /*name*/) { return CUDA_ERROR_STUB_LIBRARY; }
CUresult cuDeviceGetCount(int* /*count*/) { return CUDA_ERROR_STUB_LIBRARY; }
#else
extern "C" int cudaRuntimeGetVersion(int* version) {
  *version = 12080;
  return 0;
}
#endif
