# The library that `profile` loads into a command. The binary carries it inside, so that it stays the only file.
file(GLOB tracer_sources CONFIGURE_DEPENDS src/inject/*.cpp)
add_library(gpufacts_tracer MODULE ${tracer_sources} src/base/text.cpp src/model/reasons.cpp
  src/os/files.cpp src/os/threads.cpp src/os/posix/environment.cpp src/os/posix/file_handle.cpp src/os/posix/files.cpp
  src/os/posix/library.cpp src/os/posix/process_memory.cpp src/os/posix/threads.cpp
  src/python/line_table.cpp src/python/runtime.cpp src/python/stack_reader.cpp)
target_compile_definitions(gpufacts_tracer PRIVATE GPUFACTS_PROCESSOR="${CMAKE_SYSTEM_PROCESSOR}")
target_include_directories(gpufacts_tracer PRIVATE include ${BOOST_INCLUDE_DIR})
target_link_libraries(gpufacts_tracer PRIVATE gpufacts_internals -pthread ${CMAKE_DL_LIBS})
# A sanitizer's runtime cannot be loaded into a program that was built without it.
target_compile_options(gpufacts_tracer PRIVATE -O2 -fno-sanitize=all)
# libgcc stays shared, since a process must have only one unwinder.
target_link_options(gpufacts_tracer PRIVATE -s -fno-sanitize=all -static-libstdc++ -shared-libgcc
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/inject/exports.map,--gc-sections,-z,nodelete,--no-undefined)
build_quickly(gpufacts_tracer)
