#!/usr/bin/env bash
# Cross-builds gpufacts.exe and gpufacts.dll in build/windows. Any arguments go to CMake.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root"
source scripts/build.sh
windows=$root/build/windows
source scripts/windows_libraries.sh

install_packages "${build_packages[@]}" g++-mingw-w64-x86-64-posix libz-mingw-w64-dev dpkg-dev tcl make
build_libraries
configure "$windows" --toolchain "$root/cmake/mingw.cmake" -DCMAKE_PREFIX_PATH="$windows/libraries" "$@"
build "$windows" all
