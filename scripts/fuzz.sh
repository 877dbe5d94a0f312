#!/usr/bin/env bash
# Runs libFuzzer on the project's parsers, and keeps what it learns for the unit tests to replay.
set -euo pipefail

usage() {
  cat <<'END'
Usage: scripts/fuzz.sh [TARGET...]

Installs what is missing, builds, then runs each target under ASan and UBSan, one after another.
The targets are the folders of tests/fuzz/seeds; with none given, all run.

A run that finds nothing rewrites tests/fuzz/corpus/TARGET.tar.gz. One that does leaves the input in
build/fuzz/found/, and the script exits with 1. Once it is mended, add the input to the seeds.

Environment:
  FUZZ_SECONDS   For each target (default 600).
END
}

for argument in "$@"; do
  case $argument in
    -h | --help) usage && exit ;;
  esac
done

# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"
cd "$ROOT"

targets=("$@")
((${#targets[@]})) || mapfile -t targets < <(ls tests/fuzz/seeds)
for target in "${targets[@]}"; do
  [[ -d tests/fuzz/seeds/$target ]] || { echo "There is no target '$target'." >&2 && exit 2; }
done

install_packages build fuzz
build_preset fuzz fuzzer

examples_for() {
  case $1 in
    replies) echo examples/demo ;;
    yarn) echo examples/yarn/saved tests/sources/yarn/fixtures ;;
    gridengine) echo examples/gridengine ;;
    config | files) echo examples ;;
  esac
}

fuzz() {
  local target=$1 examples grown=build/fuzz/grown kept=build/fuzz/kept
  local archive=tests/fuzz/corpus/$target.tar.gz
  local fuzzer=(env "FUZZ_TARGET=$target" build/fuzz/tests/fuzz/fuzzer -timeout=20 -max_len=20000
    "-artifact_prefix=build/fuzz/found/$target-")
  read -ra examples < <(examples_for "$target" && echo)
  rm -rf "${kept:?}/$target"
  mkdir -p "$grown/$target" "$kept/$target" build/fuzz/found tests/fuzz/corpus
  if [[ -f $archive ]]; then tar -xf "$archive" -C "$grown"; fi
  "${fuzzer[@]}" "-max_total_time=${FUZZ_SECONDS:-600}" -print_final_stats=1 -verbosity=0 \
    -print_funcs=0 "$grown/$target" "tests/fuzz/seeds/$target" "${examples[@]}" || return
  # The fewest inputs that reach the same branches.
  quietly "${fuzzer[@]}" -set_cover_merge=1 -use_counters=0 "$kept/$target" "$grown/$target" &&
    tar --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner -czf "$archive" -C "$kept" "$target"
}

failed=()
for target in "${targets[@]}"; do
  echo "== $target"
  fuzz "$target" || failed+=("$target")
done
if ((${#failed[@]})); then
  printf 'FAILED %s\n' "${failed[@]}"
  exit 1
fi
