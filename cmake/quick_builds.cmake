# Most of a file's compile time goes to the standard library and the field table. A whole build therefore compiles
# each folder as one unit. With GPUFACTS_UNITY off, files compile one by one against a precompiled header, which
# suits editing. Sanitized builds use both.
option(GPUFACTS_UNITY "Compile each folder as one unit" ON)

function(build_quickly target)
  # clang-tidy cannot read GCC's precompiled headers, so the usual build has none.
  if(NOT GPUFACTS_UNITY OR GPUFACTS_SANITIZE)
    target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <cmath> <condition_variable> <map> <memory> <mutex>
      <set> <thread> ${PROJECT_SOURCE_DIR}/src/base/format.hpp ${PROJECT_SOURCE_DIR}/src/model/snapshot.hpp ${ARGN})
  endif()
  if(NOT GPUFACTS_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "in_${group}")
  endforeach()
endfunction()
