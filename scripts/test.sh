#!/usr/bin/env bash
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root"
source scripts/build.sh

usage() {
  cat <<'END'
usage: ./run test [--quick] [--full] [--gpu] [STAGE...]

Without a stage: plain, lint, tsan, and asan with only the end-to-end tests of outside input.
  plain       the release build with warnings as errors; unit and end-to-end tests (also --quick)
  lint        style, then tidy
  style       clang-format, ruff, mypy, the line length and what each folder may include
  tidy        clang-tidy
  alone       each header and each source file compiled on its own
  tsan        the library's unit tests under TSan
  asan        unit and end-to-end tests under ASan and UBSan
  frameworks  Python's regions and callbacks in PyTorch, Lightning and Transformers, which it downloads
  --full      adds that and the slow packaging tests; without a stage, also alone and all of asan
  --gpu       adds the tests that compare gpufacts with nvidia-smi on real hardware
END
}

test_packages=(libgtest-dev librapidcheck-dev python3-venv binutils tmux zsh fish mandoc openssh-client libwrap0 procps)
# Each release of clang-format formats a little differently; Debian 12 and Ubuntu 24.04 both have this one.
clang_format=clang-format-14
venv=build/venv/bin

install_python_tools() {
  cmp -s tests/requirements.txt build/venv/requirements.txt && return
  python3 -m venv build/venv
  quietly $venv/pip install -r tests/requirements.txt
  cp tests/requirements.txt build/venv/
}

# NVIDIA's headers, its assembler and its disassembler.
fetch_vendor_files() {
  local wanted=(nvidia-nvml-dev==13.5.79 nvidia-cuda-runtime==13.0.96 nvidia-cuda-nvcc==13.5.37
    nvidia-cuda-nvdisasm==13.5.76)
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
  local apt=(-o "Dir::State::Lists=$folder/apt/lists" -o "Dir::Cache=$folder/apt")
  mkdir -p "$folder/apt/lists/partial"
  quietly apt-get "${apt[@]}" update || true
  [[ -z ${3-} || $(apt-cache "${apt[@]}" show "$3" 2>/dev/null) != *Filename:* ]] || packages+=("$3")
  (cd "$folder/apt" && quietly apt-get "${apt[@]}" download "${packages[@]}")
  for package in "$folder"/apt/*.deb; do dpkg-deb --extract "$package" "$folder"; done
  rm -r "$folder/apt"
}

fetch_servers() {
  hash prometheus promtool 2>/dev/null || unpack_packages prometheus prometheus promtool
  [[ -x /usr/sbin/sshd ]] || unpack_packages sshd openssh-server
  # Only as root, sshd needs a user and a folder to drop its privileges into.
  if ((EUID == 0)); then
    id sshd &>/dev/null || useradd --system --no-create-home --home-dir /run/sshd --shell /usr/sbin/nologin sshd
    mkdir -p /run/sshd
  fi
}

# build_sanitized FOLDER SANITIZERS TARGET [CMAKE OPTIONS]
# Clang compiles these builds in half of GCC's time.
build_sanitized() {
  quietly build build standin
  CC=clang CXX=clang++ configure "$1" -DGPUFACTS_TESTS=ON -DGPUFACTS_SANITIZE="$2" \
    -DGPUFACTS_STANDIN="$root/build/standin" -DCMAKE_BUILD_TYPE=None "${@:4}"
  quietly build "$1" "$3"
}

# Each unit test gets a process of its own, since the driver starts once in a process. Many of them mostly wait.
unit_tests=(ctest --parallel "$(($(nproc) + 1))" --output-on-failure --no-tests=error --timeout 120 --test-dir)
pytest=("$venv/pytest" -n "$(($(nproc) < 8 ? $(nproc) + 1 : 8))")
# These feed gpufacts files, requests and text from outside, where a fault of memory is likeliest and worst.
tests_of_input=(tests/cli/test_{bug_report,c_interface,cases,check_saved,command_line,diff,diff_runs,history,hosts}.py
  tests/cli/test_{processes,profile,query,redact,saved_files,serve_http,xml}.py)
sanitized_tests=(tests/cli)

without_passes() { grep -vE '^ +Start +[0-9]+:| Passed +[0-9.]+ sec$'; }

sources() {
  local folder
  for folder in app benchmarks cmake examples include python scripts src tests; do
    if [[ -d $folder ]]; then find $folder -type f -not -path '*/__pycache__/*' | grep -E "$1" || true; fi
  done
}

stage_plain() {
  quietly build build all
  "${unit_tests[@]}" build/tests | without_passes
  "${pytest[@]}" tests/cli
}

stage_style() {
  sources '\.(cpp|hpp|c|h)$' | xargs $clang_format --dry-run --Werror
  $venv/ruff check
  $venv/ruff format --check
  sources '^(benchmarks|examples|python|scripts|src)/.*\.py$' | xargs -r $venv/mypy
  $venv/python scripts/check_layout.py
  local wide
  wide=$(sources '\.(cpp|hpp|c|h|def|py|sh|cmake)$|CMakeLists' | LC_ALL=C.UTF-8 xargs grep -nE '^.{121}' run) || true
  [[ -z $wide ]] || {
    echo "Lines over 120 columns:"$'\n'"$wide"
    return 1
  }
}

# Most of clang-tidy's time goes to library headers, so it reads each folder's unity file.
stage_tidy() {
  grep -oP '^\s*"file": "\K[^"]+' build/compile_commands.json | sort -u | {
    quietly xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy --quiet -p build --config-file=.clang-tidy
  }
}

# Unity files hide a missing include. Making no code saves two fifths of the time, and having the commonest standard
# headers precompiled for the source files saves half of the rest.
stage_alone() {
  local compiler=(c++ -std=c++20 -Iinclude -Isrc -Iapp -Ibuild/embedded -DGPUFACTS_VERSION='"0"')
  local each_alone=(quietly xargs -d '\n' -n 1 -P "$(nproc)" "${compiler[@]}" -fsyntax-only)
  printf '#include <%s>\n' algorithm array chrono cmath condition_variable deque functional map memory mutex optional \
    set span string thread variant vector fmt/core.h >build/standard.hpp
  "${compiler[@]}" -x c++-header build/standard.hpp -o build/standard.hpp.gch
  $venv/python scripts/check_layout.py --lone-headers | "${each_alone[@]}" -x c++
  sources '^(app|src)/.*\.cpp$' | "${each_alone[@]}" -include build/standard.hpp
}

# Many tests mostly wait, so a whole run gives this stage the CPU time that the others leave.
stage_start_background() {
  # As a process group of its own, it can be ended whole when another stage fails.
  set -m
  (
    renice -n 19 -p $BASHPID >/dev/null
    stage_tidy
  ) </dev/null &
  background_job=$!
  set +m
  trap 'kill -- -$background_job 2>/dev/null || true' EXIT
}

stage_finish_background() {
  wait "$background_job"
  trap - EXIT
}

stage_tsan() {
  build_sanitized build/tsan thread unit_tests -DGPUFACTS_COMMAND=OFF
  # The readers of saved files start no thread, and their property tests are the slowest.
  sanitized "${unit_tests[@]}" build/tsan/tests --exclude-regex '^SavedFiles' | without_passes
}

stage_asan() {
  build_sanitized build/asan address,undefined,float-cast-overflow all
  sanitized "${unit_tests[@]}" build/asan/tests | without_passes
  GPUFACTS_BINARY=build/asan/gpufacts GPUFACTS_SANITIZED=1 sanitized "${pytest[@]}" "${sanitized_tests[@]}"
}

stage_packaging() {
  install_packages git pkgconf
  install_from_conda "$root/build/actionlint" actionlint
  install_from_conda "$root/build/kubernetes" kubernetes-server kubernetes-client etcd
  quietly build build gpufacts gpufacts_c standin
  $venv/pytest tests/packaging
}

stage_frameworks() {
  [[ -d build/frameworks ]] || python3 -m venv build/frameworks
  quietly build/frameworks/bin/pip install -r tests/frameworks/requirements.txt
  quietly build build gpufacts_c standin
  build/frameworks/bin/pytest tests/frameworks
}

stage_gpu() {
  quietly build build gpufacts every_kernel
  $venv/pytest tests/gpu
}

stages=()
extras=()
for word; do
  case $word in
    --quick) stages+=(plain) ;;
    lint) stages+=(style tidy) ;;
    plain | style | tidy | alone | tsan | asan | frameworks) stages+=("$word") ;;
    --full) extras+=(frameworks packaging) ;;
    --gpu) extras+=(gpu) ;;
    -h | --help) usage && exit ;;
    *) usage >&2 && exit 2 ;;
  esac
done
if ((${#stages[@]} == 0)); then
  stages=(start_background plain style tsan asan finish_background)
  # The usual run must end within 30 minutes on 2 cores.
  if [[ ${extras[*]} == *packaging* ]]; then stages+=(alone); else sanitized_tests=("${tests_of_input[@]}"); fi
fi
[[ ${stages[*]} != *style* ]] || test_packages+=("$clang_format")
[[ ${stages[*]} != *tidy* && ${stages[*]} != *background* ]] || test_packages+=(clang-tidy)
[[ ${stages[*]} != *[at]san* ]] || test_packages+=(clang libclang-rt-dev)

install_packages "${build_packages[@]}" "${test_packages[@]}"
install_python_tools
fetch_vendor_files
fetch_cupti_headers 11.8 nvidia-cuda-cupti-cu11==11.8.87
fetch_cupti_headers 12.1 nvidia-cuda-cupti-cu12==12.1.105
fetch_cupti_headers 12.8 nvidia-cuda-cupti-cu12==12.8.90
fetch_cupti_headers 13.0 nvidia-cuda-cupti==13.0.85
[[ ${stages[*]} != *plain* && ${stages[*]} != *asan* ]] || fetch_servers
configure build -DGPUFACTS_TESTS=ON -DGPUFACTS_WERROR=ON
for stage in "${stages[@]}" "${extras[@]}"; do
  echo "== $stage, at $SECONDS s"
  "stage_$stage"
done
