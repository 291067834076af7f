# What the tests need besides packages. Part of test.sh and windows.sh, which set $root and $venv.

own_apt=$root/build/apt
vendor_headers=(nvidia-nvml-dev==13.5.79 nvidia-cuda-runtime==13.5.76)

install_python_tools() {
  cmp -s tests/requirements.txt build/venv/requirements.txt && return
  python3 -m venv build/venv
  quietly $venv/pip install --no-compile -r tests/requirements.txt
  cp tests/requirements.txt build/venv/
}

# NVIDIA's headers, its assembler and its disassembler.
fetch_vendor_files() {
  local wanted=("${vendor_headers[@]}" nvidia-cuda-nvcc==13.5.37 nvidia-cuda-nvdisasm==13.5.76)
  [[ -f build/vendor/fetched && $(<build/vendor/fetched) == "${wanted[*]}" ]] && return
  local wheels=build/vendor/wheels wheel
  quietly $venv/pip download --no-deps -d $wheels "${wanted[@]}"
  for wheel in "$wheels"/*.whl; do python3 -m zipfile -e "$wheel" $wheels; done
  cp $wheels/nvidia/cu13/include/{nvml,cuda}.h build/vendor/
  install -D -t build/vendor/bin $wheels/nvidia/cu13/bin/{ptxas,nvdisasm}
  rm -r $wheels
  echo "${wanted[*]}" >build/vendor/fetched
}

# fetch_cupti_headers VERSION REQUIREMENT
fetch_cupti_headers() {
  local folder=build/vendor/cupti-$1 wheels=build/vendor/wheels
  [[ -d $folder ]] && return
  quietly $venv/pip download --no-deps -d $wheels "$2"
  python3 -m zipfile -e $wheels/*.whl $wheels
  mv $wheels/nvidia/*/include "$folder"
  # They include the runtime's types, but need none.
  touch "$folder/builtin_types.h"
  rm -r $wheels
}

# unpack_packages FOLDER PACKAGE [PACKAGE THAT NOT EVERY RELEASE HAS]
# For servers: installing one would start a service that listens on every address.
unpack_packages() {
  local folder=$root/build/$1 packages=("$2") package
  if [[ -d $folder/usr ]] || ! command -v apt-get >/dev/null; then return; fi
  # Package lists of our own need no root, and are never out of date.
  local apt=(-o "Dir::State::Lists=$own_apt/lists" -o "Dir::Cache=$own_apt")
  if [[ ! -d $own_apt ]]; then
    mkdir -p "$own_apt/lists/partial"
    quietly apt-get "${apt[@]}" update || true
  fi
  mkdir -p "$folder/apt"
  [[ -z ${3-} || $(apt-cache "${apt[@]}" show "$3" 2>/dev/null) != *Filename:* ]] || packages+=("$3")
  (cd "$folder/apt" && quietly apt-get "${apt[@]}" download "${packages[@]}")
  for package in "$folder"/apt/*.deb; do dpkg-deb --extract "$package" "$folder"; done
  rm -r "$folder/apt"
}

fetch_servers() {
  rm -rf "$own_apt"
  hash prometheus promtool 2>/dev/null || unpack_packages prometheus prometheus promtool
  [[ -x /usr/sbin/sshd ]] || unpack_packages sshd openssh-server
  rm -rf "$own_apt"
  # Only as root, sshd needs a user and a folder to drop its privileges into.
  if ((EUID == 0)); then
    id sshd &>/dev/null || useradd --system --no-create-home --home-dir /run/sshd --shell /usr/sbin/nologin sshd
    mkdir -p /run/sshd
  fi
}

fetch_tools_and_headers() {
  install_python_tools
  fetch_vendor_files
  fetch_cupti_headers 11.8 nvidia-cuda-cupti-cu11==11.8.87
  fetch_cupti_headers 12.1 nvidia-cuda-cupti-cu12==12.1.105
  fetch_cupti_headers 12.8 nvidia-cuda-cupti-cu12==12.8.90
  fetch_cupti_headers 13.0 nvidia-cuda-cupti==13.0.85
}
