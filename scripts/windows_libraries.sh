# Builds the libraries that Debian has no MinGW package of, from Debian's sources. scripts/windows.sh sets $windows.

mingw=x86_64-w64-mingw32

# With package lists of its own, since few machines list the sources.
fetch_sources() {
  local apt=(apt-get -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD")
  mkdir -p lists/partial
  quietly apt-get update || true
  # shellcheck disable=SC2016
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' |
    sort -u >sources.list
  quietly "${apt[@]}" update || true
  quietly "${apt[@]}" source "$@"
}

build_libraries() (
  [[ -d $windows/libraries ]] && return
  rm -rf "$windows/sources"
  mkdir -p "$windows"/sources/prefix/{include,lib}
  cd "$windows/sources"
  fetch_sources pugixml sqlite3

  # The folder /usr/include itself would bring in glibc's headers.
  ln -s /usr/include/{boost,fmt,nlohmann} prefix/include
  cp pugixml-*/src/*.hpp prefix/include
  $mingw-g++-posix -O2 -ffunction-sections -c pugixml-*/src/pugixml.cpp
  $mingw-ar rcs prefix/lib/libpugixml.a pugixml.o
  (cd sqlite3-*/ && quietly make -f Makefile.linux-gcc TOP=. sqlite3.c sqlite3.h)
  cp sqlite3-*/sqlite3.h prefix/include
  $mingw-gcc-posix -O2 -w -ffunction-sections -DSQLITE_OMIT_LOAD_EXTENSION -c sqlite3-*/sqlite3.c
  $mingw-ar rcs prefix/lib/libsqlite3.a sqlite3.o

  mv prefix "$windows/libraries"
  rm -rf "$windows/sources"
)

build_rapidcheck() (
  [[ -f $windows/libraries/lib/librapidcheck.a ]] && return
  rm -rf "$windows/sources"
  mkdir -p "$windows/sources"
  cd "$windows/sources"
  fetch_sources rapidcheck
  cp -r rapidcheck-*/include/* "$windows/libraries/include"
  quietly cmake -S rapidcheck-*/ -B build -G Ninja --toolchain "$root/cmake/mingw.cmake" -DCMAKE_CXX_FLAGS=-w
  quietly build build rapidcheck
  cp build/librapidcheck.a "$windows/libraries/lib"
  rm -rf "$windows/sources"
)
