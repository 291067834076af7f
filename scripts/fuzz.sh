#!/usr/bin/env bash
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root"
source scripts/build.sh

all_readers=(json xml text report gzip log table query message)
choices=$(IFS='|' && echo "${all_readers[*]}")
seconds=${1-60}
readers=("${@:2}")
((${#readers[@]})) || readers=("${all_readers[@]}")
if [[ ! $seconds =~ ^[1-9][0-9]*$ || ! "${readers[*]} " =~ ^(($choices) )+$ ]]; then
  echo "usage: ./run fuzz [SECONDS [$choices]...]   fuzzes each reader for that long (60)" >&2
  exit 2
fi

install_packages "${build_packages[@]}" clang libclang-rt-dev
configure build/fuzz -DCMAKE_CXX_COMPILER=clang++ -DGPUFACTS_FUZZ=ON -DCMAKE_BUILD_TYPE=None \
  -DCMAKE_CXX_FLAGS='-O1 -gline-tables-only' -DGPUFACTS_SANITIZE=address,undefined,float-cast-overflow,fuzzer-no-link
quietly build build/fuzz "${readers[@]/#/fuzz_}"

# Each sample alone, as a log of two, and with a plain and a coloured prefix on each line.
# add_seeds FOLDER FILE...
add_seeds() {
  local file name
  for file in "${@:2}"; do
    name=$1/$(basename "$file")
    cp "$file" "$name"
    sed -E 's/Tue Mar  4 09:15:00 2025/Mon Mar  2 03:12:00 2026/' "$file" "$file" >"$name.twice"
    sed 's/^/2026-03-02T03:12:00.5Z node7: /' "$file" >"$name.prefixed"
    sed 's/^/\x1b_bk;t=1\x07\x1b[36mgpu | \x1b[0m/' "$file" >"$name.coloured"
  done
}

for reader in "${readers[@]}"; do
  # The corpus stays, so that each run goes on from the last.
  folder=build/fuzz/$reader
  mkdir -p "$folder/corpus"
  case $reader in
    text)
      seeds=(tests/data/odd-machine.txt "$folder/h200.txt")
      gzip -dc tests/data/h200-smi-loop.txt.gz >"${seeds[1]}"
      ;;
    report | gzip) seeds=(tests/data/bug-report.txt tests/data/cases/{last-at,nouveau,nvlink-sections,safe-mode}.log) ;;
    table) seeds=(tests/data/cases/table*.txt) ;;
    query) seeds=(tests/data/cases/query.csv) ;;
    message) seeds=(tests/data/cases/mismatch.txt) ;;
    *) mapfile -t seeds < <(find src/formats tests/data tests/fuzz -name "*.$reader") ;;
  esac
  if [[ $reader == gzip ]]; then
    gzip -c "${seeds[@]}" "${seeds[@]}" >"$folder/corpus/two-parts"
  else
    add_seeds "$folder/corpus" "${seeds[@]}"
  fi
  # Each key, element, label and value of the seeds is a word for the fuzzer.
  in_markup='"[\w. -]{1,60}"|</?\w{1,60}>|(?<=>)[\w /%.]{1,40}(?=<)'
  grep -ohP -e "$in_markup"'|\bS?Xid|[\w.]{4,40}(?=[,/])|^ *\w[\w .-]{1,40}?(?= *(:|$))' \
    "${seeds[@]}" | sort -u | sed 's/"/\\"/g; s/.*/"&"/' >"$folder/words"
  echo "== $reader, for $seconds s"
  sanitized "build/fuzz/tests/fuzz/fuzz_$reader" "$folder/corpus" -dict="$folder/words" -max_total_time="$seconds" \
    -max_len=32768 -timeout=20 -artifact_prefix="$folder/" -print_final_stats=1 -verbosity=0 -print_funcs=0
done
