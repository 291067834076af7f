cmake_minimum_required(VERSION 3.22)
include(cmake/require_compiler.cmake)
project(gpufacts VERSION 0.2.0 LANGUAGES CXX)

option(GPUFACTS_COMMAND "Build the gpufacts command as well as the libraries" ${PROJECT_IS_TOP_LEVEL})
option(GPUFACTS_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})
option(GPUFACTS_TESTS "Build the tests and the stand-in driver" OFF)
option(GPUFACTS_FUZZ "Build the fuzz targets, which take Clang" OFF)
option(GPUFACTS_WERROR "Treat warnings as errors" OFF)
set(GPUFACTS_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -ffunction-sections -fdata-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  # It suspects every function that returns a reference and is given a temporary.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-dangling-reference>)
endif()
if(GPUFACTS_WERROR)
  add_compile_options(-Werror)
endif()
if(GPUFACTS_SANITIZE)
  add_compile_options(-fsanitize=${GPUFACTS_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${GPUFACTS_SANITIZE})
endif()

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/quick_builds.cmake)

# What the library, the binary and the tests need to see src/.
add_library(gpufacts_internals INTERFACE)
target_include_directories(gpufacts_internals INTERFACE src
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/(c|inject)/[^/]*$")
add_library(gpufacts_library STATIC ${library_sources})
add_library(gpufacts::gpufacts ALIAS gpufacts_library)
set_target_properties(gpufacts_library PROPERTIES OUTPUT_NAME gpufacts)
target_compile_features(gpufacts_library PUBLIC cxx_std_20)
target_include_directories(gpufacts_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE ${PUGIXML_INCLUDE_DIR} ${BOOST_INCLUDE_DIR})
target_link_libraries(gpufacts_library PRIVATE -pthread ${CMAKE_DL_LIBS}
  "$<BUILD_INTERFACE:gpufacts_internals;nlohmann_json::nlohmann_json;${PUGIXML_LIBRARY}>")
target_compile_definitions(gpufacts_library PRIVATE GPUFACTS_VERSION="${PROJECT_VERSION}")
build_quickly(gpufacts_library)
embed_text(gpufacts_library src/formats/h100.json)

# It shares a process with programs such as PyTorch, so it exports the C interface alone, and is never unloaded from
# under a thread that is stuck in the driver.
file(GLOB c_sources CONFIGURE_DEPENDS src/c/*.cpp)
add_library(gpufacts_c SHARED ${c_sources})
add_library(gpufacts::c ALIAS gpufacts_c)
set_target_properties(gpufacts_c PROPERTIES OUTPUT_NAME gpufacts VERSION ${PROJECT_VERSION} SOVERSION 0)
target_include_directories(gpufacts_c PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(gpufacts_c PRIVATE gpufacts_library gpufacts_internals)
target_link_options(gpufacts_c PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/c/exports.map,--exclude-libs,ALL,-z,nodelete)
build_quickly(gpufacts_c)

if(GPUFACTS_COMMAND)
  file(GLOB_RECURSE app_sources CONFIGURE_DEPENDS app/*.cpp)
  list(FILTER app_sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(gpufacts_app STATIC ${app_sources})
  target_include_directories(gpufacts_app PUBLIC app PRIVATE ${BOOST_INCLUDE_DIR} ${SQLITE_INCLUDE_DIR} ${ZLIB_INCLUDE_DIR})
  target_link_libraries(gpufacts_app PUBLIC gpufacts_library gpufacts_internals
    PRIVATE ${NCURSES_LIBRARY} ${TINFO_LIBRARY} ${SQLITE_LIBRARY} ${ZLIB_LIBRARY})
  build_quickly(gpufacts_app)
  include(cmake/tracer.cmake)
  embed_library(gpufacts_app gpufacts_tracer gpufacts_tracer)
  embed_text(gpufacts_app app/report/timeline.js)
  embed_text(gpufacts_app app/report/flame_graph.js)

  add_executable(gpufacts app/main.cpp)
  target_link_libraries(gpufacts PRIVATE gpufacts_app)
endif()

if(NOT GPUFACTS_SANITIZE)
  # Never -static, which breaks dlopen.
  foreach(target gpufacts gpufacts_c)
    if(TARGET ${target})
      target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
    endif()
  endforeach()
endif()

if(PROJECT_IS_TOP_LEVEL)
  # Programs that only make sense on a real GPU.
  file(GLOB gpu_programs CONFIGURE_DEPENDS tests/gpu/programs/*.cpp benchmarks/*.cpp examples/*.cpp)
  foreach(source IN LISTS gpu_programs)
    cmake_path(GET source STEM name)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${name} PRIVATE gpufacts_library gpufacts_internals)
  endforeach()
endif()

if(GPUFACTS_INSTALL)
  include(cmake/install.cmake)
endif()
if(GPUFACTS_TESTS)
  add_subdirectory(tests)
endif()
if(GPUFACTS_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
