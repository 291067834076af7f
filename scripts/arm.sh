#!/usr/bin/env bash
# Cross-builds gpufacts and its tests for aarch64 in build/arm. tests/packaging runs them under qemu-user.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root"
source scripts/build.sh
arm=$root/build/arm

# With package lists of its own, and unpacked, so that this machine's packages stay as they are.
unpack_libraries() {
  [[ -d $arm/libraries ]] && return
  local package packages=(libfmt-dev libfmt9 libpugixml-dev libncurses-dev libsqlite3-dev libgtest-dev
    librapidcheck-dev zlib1g-dev)
  local apt=(apt-get -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::Lists="$arm/apt/lists"
    -o Dir::State::Status=/dev/null -o Dir::Cache="$arm/apt")
  mkdir -p "$arm/apt/lists/partial"
  quietly "${apt[@]}" update || true
  (cd "$arm/apt" && quietly "${apt[@]}" download "${packages[@]}")
  for package in "$arm"/apt/*.deb; do dpkg-deb --extract "$package" "$arm/apt/unpacked"; done
  mv "$arm/apt/unpacked" "$arm/libraries"
  rm -r "$arm/apt"
}

install_packages "${build_packages[@]}" g++-aarch64-linux-gnu qemu-user
unpack_libraries
# Only Boost's headers are used, so this machine's serve.
configure "$arm" --toolchain "$root/cmake/aarch64.cmake" -DCMAKE_PREFIX_PATH="$arm/libraries/usr" \
  -DBOOST_INCLUDE_DIR=/usr/include -DGPUFACTS_TESTS=ON -DGPUFACTS_WERROR=ON
build "$arm" all
