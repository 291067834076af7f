# Another project that uses gpufacts: an installed one, or the source tree in CHECKOUT.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)

if(CHECKOUT)
  add_subdirectory(${CHECKOUT} gpufacts)
else()
  find_package(gpufacts REQUIRED)
endif()

add_executable(training_loop training_loop.cpp)
target_link_libraries(training_loop PRIVATE gpufacts::gpufacts)
add_executable(list_gpus list_gpus.c)
target_link_libraries(list_gpus PRIVATE gpufacts::c)
