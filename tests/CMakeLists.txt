# `./run test` fetches NVIDIA's headers into this folder.
set(GPUFACTS_VENDOR_HEADERS ${PROJECT_SOURCE_DIR}/build/vendor CACHE PATH "The folder with nvml.h and cuda.h")
set(GPUFACTS_STANDIN "" CACHE PATH "A built stand-in driver to use, in place of building one")

if(NOT EXISTS ${GPUFACTS_VENDOR_HEADERS}/nvml.h OR NOT EXISTS ${GPUFACTS_VENDOR_HEADERS}/cuda.h)
  message(FATAL_ERROR "The tests need nvml.h and cuda.h in ${GPUFACTS_VENDOR_HEADERS}; `./run test` fetches them.")
endif()
add_library(vendor_headers INTERFACE)
target_include_directories(vendor_headers SYSTEM INTERFACE ${GPUFACTS_VENDOR_HEADERS})

if(NOT GPUFACTS_STANDIN)
  set(GPUFACTS_STANDIN ${PROJECT_BINARY_DIR}/standin)
  add_subdirectory(standin)
endif()
