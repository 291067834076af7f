# A toolchain file for Debian's g++-mingw-w64-x86-64-posix. The other flavour has no std::thread.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
list(APPEND CMAKE_PREFIX_PATH /usr/x86_64-w64-mingw32)
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
