# Shared by ./run and scripts/test.sh, which set $root.

build_packages=(g++ cmake ninja-build libfmt-dev nlohmann-json3-dev libcli11-dev libpugixml-dev
  libncurses-dev libboost-dev)

# Shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    echo "$output" >&2
    return 1
  }
}

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is no Debian or Ubuntu. If the build fails, install the equals of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  # One broken source need not stop the installation.
  quietly "${as_root[@]}" apt-get update || true
  quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"
}

# configure FOLDER [CMAKE OPTIONS]
configure() {
  local options=()
  [[ -f $1/CMakeCache.txt ]] || options+=(-G Ninja)
  if command -v ccache >/dev/null; then options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi
  quietly cmake -S "$root" -B "$1" "${options[@]}" "${@:2}"
}

# build FOLDER TARGET...
build() {
  cmake --build "$1" --parallel "$(nproc)" --target "${@:2}"
}
