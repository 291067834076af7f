# Shared by ./run and the other scripts, which set $root.

build_packages=(g++ cmake ninja-build libfmt-dev nlohmann-json3-dev libpugixml-dev libncurses-dev libboost-dev
  libsqlite3-dev zlib1g-dev)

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

# install_from_conda FOLDER PACKAGE...
install_from_conda() {
  [[ -d $1/conda-meta ]] && return
  local conda
  conda=$(type -P micromamba mamba conda | head -n 1) || true
  if [[ -z $conda ]]; then
    echo "Install micromamba, mamba or conda first. This needs conda-forge's ${*:2}." >&2
    return 1
  fi
  quietly "$conda" create -y --override-channels -c conda-forge -p "$@"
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

# Works round two faults in the runtimes of older sanitizers. They crash under the wide address randomisation of
# newer kernels. And they guess the size of a loaded library's thread-local storage from its address, wrongly by chance.
sanitized() (
  export {A,L,T,UB}SAN_OPTIONS=intercept_tls_get_addr=0
  if setarch -R true 2>/dev/null; then setarch -R "$@"; else "$@"; fi
)
