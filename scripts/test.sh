#!/usr/bin/env bash
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root"
source scripts/build.sh

usage() {
  cat <<'END'
usage: ./run test [--quick] [--full] [--gpu] [STAGE...]

Without a stage: plain.
  plain       the release build with warnings as errors; unit and end-to-end tests (also --quick)
  checks      what CI adds: lint, tsan, and asan with only the end-to-end tests of outside input
  lint        style, then tidy
  style       clang-format, ruff, mypy, the line length and what each folder may include
  tidy        clang-tidy
  alone       each header and each source file compiled on its own
  tsan        the library's unit tests under TSan
  asan        unit and end-to-end tests under ASan and UBSan
  frameworks  Python's regions and callbacks in PyTorch, Lightning and Transformers, which it downloads
  windows     the Windows build and its wheel, under Wine
  --full      adds those two and the slow packaging tests; without a stage, also lint, alone, tsan and asan
  --gpu       adds the tests that compare gpufacts with nvidia-smi on real hardware
END
}

test_packages=(libgtest-dev librapidcheck-dev python3-venv binutils tmux zsh fish mandoc openssh-client libwrap0 procps
  sqlite3)
# Each release of clang-format formats a little differently; Debian 12 and Ubuntu 24.04 both have this one.
clang_format=clang-format-14
venv=build/venv/bin
source scripts/test_downloads.sh

# As a process group of its own, the job can be ended whole when something else fails.
start_in_background() {
  set -m
  "$@" </dev/null &
  background_job=$!
  set +m
  trap 'kill -- -$background_job 2>/dev/null || true' EXIT
}

finish_background() {
  wait "$background_job"
  trap - EXIT
}

# build_sanitized FOLDER SANITIZERS TARGET [CMAKE OPTIONS]
# Clang compiles these builds in half of GCC's time.
build_sanitized() {
  quietly build build standin
  CC=clang CXX=clang++ configure "$1" -DGPUFACTS_TESTS=ON -DGPUFACTS_SANITIZE="$2" \
    -DGPUFACTS_STANDIN="$root/build/standin" -DCMAKE_BUILD_TYPE=None "${@:4}"
  quietly build "$1" "$3"
}

# Many tests mostly wait, so more run at once than there are cores.
jobs=$(($(nproc) < 4 ? 3 * $(nproc) : 12))
# Each unit test gets a process of its own, since the driver starts once in a process. The limit only ends a hang.
unit_tests=(ctest --parallel "$jobs" --output-on-failure --no-tests=error --timeout 300 --test-dir)
# These feed gpufacts files, requests and text from outside, where a fault of memory is likeliest and worst.
tests_of_input=(tests/cli/test_{bug_report,c_interface,cases,check_saved,command_line,diff,diff_runs,history,hosts}.py
  tests/cli/test_{history_privacy,processes,profile,python_stacks,query,redact,saved_files,serve_http,xml}.py
  tests/cli/test_{jump_hosts,sent_answers}.py)
sanitized_tests=(tests/cli)

# The tests leave tens of thousands of small files. Removing those takes minutes on some disks, so nothing waits for it.
# end_to_end_tests PYTEST COMMAND...
end_to_end_tests() {
  local folder
  folder=$(mktemp -d)
  "$@" -n "$jobs" --dist worksteal --basetemp "$folder"
  rm -rf "$folder" &>/dev/null &
}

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
  end_to_end_tests $venv/pytest tests/cli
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
  local compiler=(c++ -std=c++20 -Iinclude -Isrc -Iapp -Ibuild/embedded -DGPUFACTS_VERSION='"0"'
    -DGPUFACTS_PROCESSOR='"any"')
  local each_alone=(quietly xargs -d '\n' -n 1 -P "$(nproc)" "${compiler[@]}" -fsyntax-only)
  printf '#include <%s>\n' algorithm array chrono cmath condition_variable deque functional map memory mutex optional \
    set span string thread variant vector fmt/core.h >build/standard.hpp
  "${compiler[@]}" -x c++-header build/standard.hpp -o build/standard.hpp.gch
  $venv/python scripts/check_layout.py --lone-headers | "${each_alone[@]}" -x c++
  sources '^(app|src)/.*\.cpp$' | grep -v /windows/ | "${each_alone[@]}" -include build/standard.hpp
}

tidy_at_the_lowest_priority() {
  renice -n 19 -p $BASHPID >/dev/null
  stage_tidy
}

stage_tsan() {
  build_sanitized build/tsan thread unit_tests -DGPUFACTS_COMMAND=OFF
  # The readers of saved files and the masking of secrets start no thread, and their tests are the slowest.
  sanitized "${unit_tests[@]}" build/tsan/tests --exclude-regex '^(SavedFiles|Secrets)' | without_passes
}

stage_asan() {
  build_sanitized build/asan address,undefined,float-cast-overflow all
  sanitized "${unit_tests[@]}" build/asan/tests | without_passes
  GPUFACTS_BINARY=build/asan/gpufacts GPUFACTS_SANITIZED=1 \
    end_to_end_tests sanitized $venv/pytest "${sanitized_tests[@]}"
}

stage_checks() {
  # clang-tidy gets the CPU time that the others leave.
  start_in_background tidy_at_the_lowest_priority
  # CI must end within 30 minutes on 2 cores.
  local sanitized_tests=("${tests_of_input[@]}")
  run_stages style tsan asan
  finish_background
}

stage_packaging() {
  install_packages git pkgconf iproute2
  install_from_conda "$root/build/actionlint" actionlint
  [[ -x build/kubernetes/bin/kubelet ]] || rm -rf build/kubernetes
  install_from_conda "$root/build/kubernetes" kubernetes-server kubernetes-client kubernetes-node etcd
  unpack_packages containerd containerd runc
  unpack_packages cni containernetworking-plugins
  rm -rf "$own_apt"
  quietly build build gpufacts gpufacts_c standin
  $venv/pytest tests/packaging
}

stage_frameworks() {
  [[ -d build/frameworks ]] || python3 -m venv build/frameworks
  quietly build/frameworks/bin/pip install -r tests/frameworks/requirements.txt
  quietly build build gpufacts_c standin
  build/frameworks/bin/pytest tests/frameworks
}

stage_windows() {
  # Files that either build writes must open in the other.
  quietly build build gpufacts standin
  bash scripts/windows.sh test
}

stage_gpu() {
  quietly build build gpufacts every_kernel
  $venv/pytest tests/gpu
}

run_stages() {
  local stage
  for stage; do
    echo "== $stage, at $SECONDS s"
    "stage_$stage"
  done
}

# Whether any of these stages is to run.
will_run() {
  local stage
  for stage; do [[ " ${stages[*]} " != *" $stage "* ]] || return 0; done
  return 1
}

download() {
  fetch_tools_and_headers
  if will_run plain asan checks; then fetch_servers; fi
}

stages=()
extras=()
for word; do
  case $word in
    --quick) stages+=(plain) ;;
    lint) stages+=(style tidy) ;;
    plain | checks | style | tidy | alone | tsan | asan | frameworks | windows) stages+=("$word") ;;
    --full) extras+=(frameworks windows packaging) ;;
    --gpu) extras+=(gpu) ;;
    -h | --help) usage && exit ;;
    *) usage >&2 && exit 2 ;;
  esac
done
if ((${#stages[@]} == 0)); then
  stages=(plain)
  [[ ${extras[*]} != *packaging* ]] || stages+=(style tidy alone tsan asan)
fi
if will_run style checks; then test_packages+=("$clang_format"); fi
if will_run tidy checks; then test_packages+=(clang-tidy); fi
if will_run tsan asan checks; then test_packages+=(clang libclang-rt-dev); fi

install_packages "${build_packages[@]}" "${test_packages[@]}"
start_in_background download
# The library needs none of the downloads, so a first build does not wait for them.
if will_run plain && [[ ! -f build/libgpufacts.a ]]; then
  echo "== the library, at $SECONDS s"
  configure build -DGPUFACTS_TESTS=OFF -DGPUFACTS_WERROR=ON
  quietly build build gpufacts_library
fi
finish_background
configure build -DGPUFACTS_TESTS=ON -DGPUFACTS_WERROR=ON
run_stages "${stages[@]}" "${extras[@]}"
echo "== passed, in $SECONDS s"
