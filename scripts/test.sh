#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests.
set -euo pipefail

usage() {
  cat <<'END'
Usage: scripts/test.sh [--all]

Installs what is missing, builds, then runs the unit tests and the cluster, chart and history
suites. The chart's also tests the .deb, `cmake --install` and the deploy and release scripts.

  --all    Also run the unit tests under ASan with UBSan and under TSan, compare proto/ with
           Google's definitions, test against an older Kubernetes' HPA controller, real YARN
           ResourceManagers, Prometheus, llama-server and (as root) Grid Engine, and check
           -DBUILD_TESTING=OFF.
  --help   Show this text.

Environment:
  CI=true             Count a skipped test as a failure.
  LINT_FOLLOWS=true   With --all, fill the cache of scripts/lint.sh while tests wait.
  UNIT_TIME_LIMIT     Seconds for each GoogleTest binary (default 300).
  PYTEST_TIME_LIMIT   Seconds for each pytest suite (default 1800).
END
}

all=false
for argument in "$@"; do
  case $argument in
    --all) all=true ;;
    -h | --help) usage && exit ;;
    *) echo "Unknown argument '$argument'. Try --help." >&2 && exit 2 ;;
  esac
done

# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"
cd "$ROOT"
source scripts/lib/hadoop.sh
source scripts/lib/packaging.sh
source scripts/lib/results.sh
source scripts/lib/spare_time.sh
source scripts/lib/stages.sh

# UBSan would otherwise print its report and exit with 0.
export UBSAN_OPTIONS=${UBSAN_OPTIONS:-}:halt_on_error=1:print_stacktrace=1

# build PRESET TARGET: a failure is recorded, so that suites which do not need the target still run.
build() {
  echo "== build $2 ($1)"
  timed builds build_preset "$1" "$2" && return
  record failed "build $2 ($1)" "see the output above; the tests that need it did not run"
  return 1
}

run_unit_tests() {
  local preset=$1 binary name launcher=()
  build "$preset" unit-tests || return 0
  # GCC 12's sanitizers crash at start-up on kernels that randomise 32 address bits, as Ubuntu's
  # do. Some containers forbid turning that off.
  if [[ $preset != release ]] && setarch -R true 2>/dev/null; then launcher=(setarch -R); fi
  # With no binaries the pattern stays as written, and fails to run.
  for binary in "build/$preset/tests/bin/"*_tests; do
    name=$preset-${binary##*/}
    timed "unit tests" run_suite "$name" "${UNIT_TIME_LIMIT:-300}" \
      "${launcher[@]}" "$binary" --gtest_brief=1 --gtest_output="xml:$REPORTS/$name.xml"
  done
}

# run_pytest NAME [PATH]: runs PATH, or else tests/NAME.
run_pytest() {
  run_suite "$1" "${PYTEST_TIME_LIMIT:-1800}" \
    "$PYTHON" -m pytest "${2:-tests/$1}" --junitxml="$REPORTS/$1.xml"
}

run_older_kubernetes_tests() {
  RIG_KUBERNETES=$OLDER_KUBERNETES_VERSION CLOSED_LOOP_RUNS=few \
    run_pytest "kubernetes-$OLDER_KUBERNETES_VERSION" tests/e2e/closed_loop/test_scaling.py
}

run_gridengine_tests() {
  if ((EUID == 0)); then
    run_pytest gridengine
  else
    record skipped gridengine "needs root, for a private cell with its own users and network"
  fi
}

prepare_later_stages() {
  build_preset asan unit-tests || true
  build_preset tsan unit-tests || true
  if [[ ${LINT_FOLLOWS:-} == true ]]; then scripts/lint.sh; fi
}

# Ctrl-C ends the run, not only the suite in progress.
trap 'exit 130' INT

groups=(build rig prometheus deb)
if $all; then groups+=(proto hadoop kerberos); fi
if $all && ((EUID == 0)); then groups+=(gridengine); fi
timed set-up install_packages "${groups[@]}"
# Tests that need these skip themselves without them.
timed set-up find_control_plane || echo "The cluster tests will be skipped." >&2
timed set-up find_helm || echo "The chart's tests will be skipped." >&2
timed set-up find_grpcurl || echo "The KEDA scaler's tests will be skipped." >&2
if $all; then
  timed set-up install_kubernetes "$OLDER_KUBERNETES_VERSION" ||
    echo "Tests on Kubernetes $OLDER_KUBERNETES_VERSION will be skipped." >&2
  timed set-up find_google_protos || echo "The check of proto/ will be skipped." >&2
  timed set-up find_hadoop || echo "Tests of real ResourceManagers will be skipped." >&2
  timed set-up find_llama_server || echo "Tests of a real llama-server will be skipped." >&2
fi

start_results
run_unit_tests release
if build release usage-adapter; then
  export USAGE_ADAPTER=$ROOT/build/release/bin/usage-adapter
  if $all; then in_spare_time prepare_later_stages; fi
  timed "real servers" run_pytest e2e
  timed "real servers" run_pytest chart
  timed history run_pytest history
  if $all; then
    timed "real servers" run_older_kubernetes_tests
    timed "real servers" run_pytest yarn
    timed "real servers" run_pytest prometheus
    timed "real servers" run_pytest llama
    timed "real servers" run_gridengine_tests
    timed builds finish_spare_time
  fi
fi
if $all; then
  timed "other checks" run_check "-DBUILD_TESTING=OFF" check_build_without_tests
  timed "other checks" run_pytest proto
  run_unit_tests asan
  run_unit_tests tsan
fi
summarize_results
