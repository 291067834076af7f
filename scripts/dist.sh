#!/usr/bin/env bash
# Makes a tarball and a .deb in build/dist, from one build against glibc 2.28. See docs/installing.md.
# It needs Debian 12, since the static ncurses, SQLite and zlib of later systems need a newer glibc.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root"
source scripts/build.sh
umask 022

glibc=2.28
machine=$(uname -m)
platform=linux-${machine/x86_64/64}
dist=$root/build/dist
compiler=$dist/toolchain/bin/$machine-conda-linux-gnu-g++

compile() {
  # conda's own specs write the toolchain's path into every binary.
  rm -f "$dist"/toolchain/lib/gcc/*/*/specs
  # Debian's headers come last, so that they supply the dependencies but not libc.
  configure "$dist/build" -DCMAKE_CXX_COMPILER="$compiler" -DCMAKE_CXX_FLAGS="-idirafter /usr/include" \
    -DCMAKE_LIBRARY_ARCHITECTURE="$machine-linux-gnu" -DCMAKE_INSTALL_PREFIX=/usr \
    -DCMAKE_INSTALL_LIBDIR="lib/$machine-linux-gnu"
  build "$dist/build" all
}

make_tarball() {
  local name=gpufacts-$version-linux-$machine
  quietly cmake --install "$dist/build" --strip --component command --prefix "$dist/stage/$name"
  tar -C "$dist/stage" --owner=0 --group=0 -czf "$dist/$name.tar.gz" "$name"
}

make_deb() {
  local tree=$dist/stage/deb architecture
  architecture=$(dpkg --print-architecture)
  DESTDIR=$tree quietly cmake --install "$dist/build" --strip
  gzip -9n "$tree/usr/share/man/man1/gpufacts.1"
  if [[ -f deploy/gpufacts.service ]]; then
    install -Dm644 -t "$tree/usr/lib/systemd/system" deploy/gpufacts.service
  fi
  mkdir "$tree/DEBIAN"
  echo "activate-noawait ldconfig" >"$tree/DEBIAN/triggers"
  cat >"$tree/DEBIAN/control" <<END
Package: gpufacts
Version: $version
Architecture: $architecture
Maintainer: The gpufacts project
Installed-Size: $(du -sk "$tree/usr" | cut -f 1)
Depends: libc6 (>= $glibc)
Recommends: ncurses-base
Section: utils
Priority: optional
Description: what an NVIDIA GPU is, what it is doing, and whether it delivers
 The gpufacts command, with its C and C++ libraries and their headers.
END
  quietly dpkg-deb --root-owner-group -Zxz --build "$tree" "$dist/gpufacts_${version}_$architecture.deb"
}

install_packages "${build_packages[@]}" xz-utils
# With the oldest GCC that is supported, the static library also links with every later one.
install_from_conda "$dist/toolchain" "gxx_impl_$platform=12" "sysroot_$platform=$glibc"
compile
version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$dist/build/CMakeCache.txt")
rm -rf "$dist/stage" "$dist"/gpufacts*.{tar.gz,deb}
make_tarball
make_deb
ls "$dist"/gpufacts*.{tar.gz,deb}
