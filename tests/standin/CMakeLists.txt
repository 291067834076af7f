# Each library has a folder of its own, so that a test can leave any of them out.
function(standin_library target folder file)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file}
    LIBRARY_OUTPUT_DIRECTORY ${GPUFACTS_STANDIN}/${folder} UNITY_BUILD ON)
  target_include_directories(${target} PRIVATE . posix)
  target_link_libraries(${target} PRIVATE vendor_headers)
  # Thread-local storage that is allocated late trips the sanitizers: see `sanitized` in scripts/build.sh.
  target_compile_options(${target} PRIVATE -O0 -Wno-deprecated-declarations -ftls-model=initial-exec)
endfunction()

standin_library(standin_core . libstandin.so scenario.cpp call.cpp)
# Every driver call searches the scenario.
target_compile_options(standin_core PRIVATE -O1)
target_compile_definitions(standin_core PRIVATE STANDIN_SCENARIOS="${PROJECT_SOURCE_DIR}/tests/scenarios")

file(GLOB nvml_sources CONFIGURE_DEPENDS nvml/*.cpp)
standin_library(standin_nvml nvml libnvidia-ml.so.1 ${nvml_sources})
file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cpp)
standin_library(standin_cuda cuda libcuda.so.1 ${cuda_sources})
# It multiplies matrices and fills hundreds of megabytes.
target_compile_options(standin_cuda PRIVATE -O1)
target_link_libraries(standin_nvml PRIVATE standin_core)
target_link_libraries(standin_cuda PRIVATE standin_core)

standin_library(standin_nvml_stub nvml-stub libnvidia-ml.so.1 toolkit.cpp)
standin_library(standin_cuda_stub cuda-stub libcuda.so.1 toolkit.cpp)
standin_library(standin_runtime runtime libcudart.so toolkit.cpp)
target_compile_definitions(standin_nvml_stub PRIVATE NVML_STUB)
target_compile_definitions(standin_cuda_stub PRIVATE CUDA_STUB)

standin_library(standin_cupti cupti libcupti.so.13 cupti.cpp)
target_include_directories(standin_cupti SYSTEM PRIVATE ${GPUFACTS_VENDOR_HEADERS}/cupti-13.0)

standin_library(standin_slow_users slow-users libslow-users.so slow_users.cpp)
standin_library(standin_troubles troubles libtroubles.so troubles.cpp)
standin_library(standin_time time libsimulated-time.so simulated_time.cpp sleeping_threads.cpp)

add_custom_target(standin DEPENDS standin_nvml standin_cuda standin_nvml_stub standin_cuda_stub standin_runtime
  standin_cupti standin_slow_users standin_troubles standin_time)
