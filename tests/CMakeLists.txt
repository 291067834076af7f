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

# It only has to compile, against each release's headers.
foreach(release 11.8 12.1 12.8 13.0)
  add_library(cupti_abi_${release} OBJECT programs/cupti_abi.cpp)
  target_link_libraries(cupti_abi_${release} PRIVATE gpufacts_internals vendor_headers)
  target_include_directories(cupti_abi_${release} SYSTEM PRIVATE ${GPUFACTS_VENDOR_HEADERS}/cupti-${release})
  string(REPLACE . "" number ${release})
  target_compile_definitions(cupti_abi_${release} PRIVATE RELEASE=${number})
endforeach()

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_include_directories(unit_tests PRIVATE . unit/posix)
target_link_libraries(unit_tests PRIVATE gpufacts_library gpufacts_internals vendor_headers GTest::gtest_main
  rapidcheck ${GPUFACTS_STANDIN}/libstandin.so ${GPUFACTS_STANDIN}/time/libsimulated-time.so)
if(GPUFACTS_COMMAND)
  file(GLOB app_tests CONFIGURE_DEPENDS unit/app/*.cpp)
  target_sources(unit_tests PRIVATE ${app_tests})
  target_link_libraries(unit_tests PRIVATE gpufacts_app)
  foreach(program replay judge_again generate_history python_stacks)
    add_executable(${program} programs/${program}.cpp)
    target_link_libraries(${program} PRIVATE gpufacts_app)
    set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  endforeach()
endif()
target_compile_options(unit_tests PRIVATE -O0)
target_compile_definitions(unit_tests PRIVATE PROJECT_ROOT="${PROJECT_SOURCE_DIR}" STANDIN="${GPUFACTS_STANDIN}"
  VENDOR_HEADERS="${GPUFACTS_VENDOR_HEADERS}")
if(GPUFACTS_SANITIZE)
  target_compile_definitions(unit_tests PRIVATE UNDER_A_SANITIZER)
endif()
if(GPUFACTS_SANITIZE MATCHES thread)
  target_compile_definitions(unit_tests PRIVATE UNDER_TSAN)
endif()
build_quickly(unit_tests <gtest/gtest.h> <rapidcheck.h>)
if(TARGET standin)
  add_dependencies(unit_tests standin)
endif()

# Users of the libraries, which tests/cli finds beside the binary.
enable_language(C)
foreach(source programs/c_interface.c ../examples/list_gpus.c)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE gpufacts::c)
  target_compile_options(${name} PRIVATE -pedantic-errors -Wstrict-prototypes)
  if(GPUFACTS_SANITIZE)
    # The library needs the C++ part of the sanitizers' runtime, which Clang links into the program.
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  endif()
  # clang-tidy's checks are chosen for C++.
  set_target_properties(${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF EXPORT_COMPILE_COMMANDS OFF
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
set_target_properties(training_loop PROPERTIES EXCLUDE_FROM_ALL OFF)

enable_testing()
include(GoogleTest)
set(cases_of_a_property 100)
if(GPUFACTS_SANITIZE)
  # A case takes ten times as long there.
  set(cases_of_a_property 30)
endif()
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
  PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=${cases_of_a_property}")
