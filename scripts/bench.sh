#!/usr/bin/env bash
# Measures speed and memory against the targets in docs/performance.md.
set -euo pipefail

usage() {
  cat <<'END'
Usage: scripts/bench.sh [OPTION...] [ROW...]

Installs what is missing, builds, then prints each figure beside its target. All rows take
twenty minutes or more, and everything listens on loopback. Exits with 1 if a target is missed.

  --against COMMIT    Put that commit's figures beside these, with a dash for what it cannot do.
                      It is built once, and kept in the cache.
  --against-binary FILE
                      The same for a program that is already built
  --paced-seconds N   How long `paced` measures: a multiple of 15, and 300 by default
  --threads           With `paced`, also print each thread's CPU time

  cost                The rows paced, requests, memory and largest-reply
  paced               CPU and access reviews a request, with 20 and 400 HPAs asking every 15 s
  requests            HPA requests for each CPU-second, against nginx
  answer-cost         A five-pod answer among 10,000 GPUs, against 100
  latency[/SOURCE]    p99 during a poll of 10,000 GPUs, against idle
  memory[/SOURCE]     Peak memory with 100 GPUs, and with 10,000 GPUs and 30,000 pods
  largest-reply[/SOURCE]
                      Peak memory on the largest reply allowed, and the same reply under a cap
  features[/PART]     Each feature through each interface, at two sizes. PART is gpus, inference,
                      kueue, queues, passthrough, files or history.
  yarn-list           A 30 MB list of applications, against jq
  tenfold[/SOURCE]    A poll's CPU time and memory at ten times the size
  hanging-exporters   1,000 exporters, a tenth of them hanging, on one core
  inference           CPU and memory to scrape 1,000 vLLM pods, against Prometheus
  kueue               Memory and CPU for 500 ClusterQueues with 50,000 Workloads
  shares              `report shares` of a million jobs, against qacct. Skipped without root.
  hpa-states          The CPU that keeps the states of 2,000 HPAs current
  check               `check` of 2,000 HPAs on a real API server, against kubectl
  simulate            A month of 20 replicas, against real time and against 3 days; a sweep's cores
  history-memory[/PART]
                      Peak memory at ten times the past pods or rows. PART is serve, queues,
                      preemptions, gpus, gpu-jobs, hpas, shares, csv (import and export), or
                      locked (what `serve` adds while another writer holds the history)
  history-speed[/PART]
                      PART is sqlite (import, export and `report queues`, against sqlite3) or
                      tenfold (`report gpus` and `report hpas` at ten times the samples)

SOURCE is cloud-monitoring or dcgm; for tenfold also prometheus, yarn or gridengine. For
largest-reply it is any type of source, yarn-apps or gridengine-jobs.
Set USAGE_ADAPTER to measure that binary in place of this checkout's.
END
}

commit='' every_row=true arguments=()
while (($#)); do
  case $1 in
    -h | --help) usage && exit ;;
    --against | --against-binary | --paced-seconds)
      (($# > 1)) || { echo "$1 needs a value. Try --help." >&2 && exit 2; }
      if [[ $1 == --against ]]; then commit=$2; else arguments+=("$1" "$2"); fi
      shift
      ;;
    -*) arguments+=("$1") ;;
    *) every_row=false && arguments+=("$1") ;;
  esac
  shift
done

# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"

# build_commit HASH FILE: builds that commit's program with its own scripts, and keeps only FILE.
build_commit() (
  tree=$2.tree
  trap 'rm -rf "$tree"' EXIT
  rm -rf "$tree"
  mkdir -p "$tree"
  git -C "$ROOT" archive "$1" | tar -x -C "$tree"
  cd "$tree"
  bash -ec 'source scripts/lib/setup.sh; install_packages build; build_preset release usage-adapter'
  mv "$tree/build/release/bin/usage-adapter" "$2"
)

if [[ $commit ]]; then
  hash=$(git -C "$ROOT" rev-parse --quiet --verify --end-of-options "$commit^{commit}") ||
    { echo "There is no commit '$commit' in this checkout." >&2 && exit 2; }
  earlier=$CACHE_DIR/commits/usage-adapter-$hash
  if [[ ! -x $earlier ]]; then build_commit "$hash" "$earlier" >&2; fi
  arguments+=(--against-binary "$earlier")
fi

install_packages rig prometheus bench
if ((EUID == 0)) && [[ $every_row == true || " ${arguments[*]} " == *" shares "* ]]; then
  install_packages gridengine
fi
find_control_plane || true # Only the check row needs it, and that row says what is missing.
if [[ -z ${USAGE_ADAPTER:-} ]]; then
  install_packages build
  build_preset release usage-adapter >&2
fi
exec "$PYTHON" "$ROOT/tests/bench/bench.py" "${arguments[@]}"
