# The views without the command line, which takes long to compile and reads no file.
file(GLOB view_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/app/views/*.cpp ${PROJECT_SOURCE_DIR}/app/terminal/*.cpp)
file(GLOB top_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/app/top/*.cpp)
# Nor what reads or shows a history.
list(FILTER top_sources EXCLUDE REGEX "(_feed|earlier_idleness)\\.cpp$")
list(FILTER view_sources EXCLUDE REGEX "(usage|post_mortem)\\.cpp$")
add_library(exercise STATIC exercise.cpp ${view_sources} ${top_sources}
  ${PROJECT_SOURCE_DIR}/app/files/gzip.cpp)
target_include_directories(exercise PUBLIC ${PROJECT_SOURCE_DIR}/app)
target_link_libraries(exercise PUBLIC gpufacts_library gpufacts_internals ${ZLIB_LIBRARY})
build_quickly(exercise)

foreach(reader json xml text report gzip log table query message)
  add_executable(fuzz_${reader} fuzz_${reader}.cpp)
  target_link_libraries(fuzz_${reader} PRIVATE exercise)
  target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer -Wl,--gc-sections)
endforeach()
