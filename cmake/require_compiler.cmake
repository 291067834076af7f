# Runs before project(), whose own message does not say what to install.
if(NOT CMAKE_CXX_COMPILER AND NOT CMAKE_TOOLCHAIN_FILE AND NOT DEFINED ENV{CXX})
  find_program(any_compiler NAMES c++ g++ clang++ NO_CACHE)
  if(NOT any_compiler)
    message(FATAL_ERROR "gpufacts needs a C++20 compiler and some libraries. On Debian or Ubuntu, run:\n"
      "  sudo apt-get install g++ libfmt-dev nlohmann-json3-dev libpugixml-dev libboost-dev libncurses-dev"
      " libsqlite3-dev zlib1g-dev")
  endif()
endif()
