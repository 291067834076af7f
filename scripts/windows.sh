#!/usr/bin/env bash
# Cross-builds gpufacts.exe, gpufacts.dll and a wheel in build/windows. With `test`, it also tests them under Wine.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root"
source scripts/build.sh
windows=$root/build/windows
venv=build/venv/bin
source scripts/test_downloads.sh
source scripts/windows_libraries.sh

build_for_windows() {
  configure "$windows" --toolchain "$root/cmake/mingw.cmake" -DCMAKE_PREFIX_PATH="$windows/libraries" "$@"
  quietly build "$windows" all
}

# The Python part is packed as for any system, and the two binaries then join it.
make_wheel() (
  local wheel=$root/$venv/wheel
  rm -rf "$windows/wheel" "$windows"/*.whl
  quietly $venv/pip wheel --no-deps -Cwheel.cmake=false -w "$windows/wheel" .
  cd "$windows/wheel"
  quietly "$wheel" unpack ./*.whl
  rm ./*.whl
  local name=(gpufacts-*) package
  cp ../gpufacts.dll "$name/gpufacts"
  install -D -t "$name/$name.data/scripts" ../gpufacts.exe
  for package in libfmt-dev nlohmann-json3-dev libpugixml-dev mingw-w64-common; do
    cp "/usr/share/doc/$package/copyright" "$name/$name.dist-info/licenses/$package"
  done
  quietly "$wheel" pack "$name"
  quietly "$wheel" tags --remove --platform-tag win_amd64 ./*.whl
  mv ./*.whl ..
  rm -r "$windows/wheel"
)

fetch_windows_headers() {
  [[ -d $windows/vendor ]] && return
  local wheels=$windows/headers wheel
  quietly $venv/pip download --no-deps --platform win_amd64 --only-binary :all: -d "$wheels" "${vendor_headers[@]}"
  for wheel in "$wheels"/*.whl; do python3 -m zipfile -e "$wheel" "$wheels"; done
  install -D -t "$windows/vendor" "$wheels"/nvidia/cu13/include/{nvml,cuda}.h
  rm -r "$wheels"
}

# The Linux build has the rest. Clang lacks two of GCC's options, and must be shown MinGW's C++ headers.
tidy_back_ends() {
  local headers
  headers=$(x86_64-w64-mingw32-g++-posix -print-file-name=include/c++)
  mkdir -p "$windows/tidy"
  sed 's/ -fno-ipa-ra//; s/ -Wa,-mbig-obj//' "$windows/compile_commands.json" >"$windows/tidy/compile_commands.json"
  grep -oP '"file": "\K[^"]+(unity_in_windows|tests/windows/)[^"]+' "$windows/compile_commands.json" |
    quietly xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy --quiet -p "$windows/tidy" --config-file=.clang-tidy \
      --extra-arg=--target=x86_64-w64-mingw32 --extra-arg=-isystem"$headers"{,/x86_64-w64-mingw32}
}

test_under_wine() {
  export WINEPREFIX=$windows/wine WINEDEBUG=-all WINEDLLOVERRIDES="mscoree=;mshtml=;winedbg.exe=d"
  if [[ ! -d $WINEPREFIX ]]; then
    quietly wineboot --init
    quietly wine winecfg -v win10
  fi
  wineserver --kill || true
  wineserver --wait
  cp "$windows"/standin/*.dll "$WINEPREFIX/drive_c/windows/system32"
  # Wine's own services would otherwise start with each program, and keep its pipes open.
  wineserver --persistent
  trap 'wineserver --kill' EXIT
  wineboot </dev/null &>/dev/null
  install_from_conda "$windows/python" --platform win-64 python=3.11
  $venv/pytest -n "$(nproc)" tests/windows
}

install_packages "${build_packages[@]}" g++-mingw-w64-x86-64-posix libz-mingw-w64-dev dpkg-dev tcl make python3-venv
install_python_tools
build_libraries
if [[ ${1-} == test ]]; then
  install_packages wine wine64 googletest tmux clang-tidy
  fetch_windows_headers
  build_rapidcheck
  build_for_windows -DGPUFACTS_TESTS=ON -DGPUFACTS_WERROR=ON
  tidy_back_ends
else
  build_for_windows
fi
make_wheel
[[ ${1-} != test ]] || test_under_wine
echo "Made $windows/gpufacts.exe, gpufacts.dll and $(basename "$windows"/*.whl)"
