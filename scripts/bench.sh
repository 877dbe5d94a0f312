#!/usr/bin/env bash
# Measures speed and memory against the targets in docs/performance.md.
set -euo pipefail

usage() {
  cat <<'END'
Usage: scripts/bench.sh [ROW...]

Installs what is missing, builds, then prints each figure beside its target. All rows take
eleven minutes or more, and everything listens on loopback. Exits with 1 if a target is missed.

  requests            HPA requests for each CPU-second, against nginx
  answer-cost         A five-pod answer among 10,000 GPUs, against 100
  latency[/SOURCE]    p99 during a poll of 10,000 GPUs, against idle
  memory[/SOURCE]     Peak memory with 100 GPUs, and with 10,000 GPUs and 30,000 pods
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

SOURCE is cloud-monitoring or dcgm; for tenfold also prometheus, yarn or gridengine.
Set USAGE_ADAPTER to measure that binary and build nothing.
END
}

for argument in "$@"; do
  case $argument in
    -h | --help) usage && exit ;;
  esac
done

# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"

install_packages rig prometheus bench
if ((EUID == 0)) && [[ $# == 0 || " $* " == *" shares "* ]]; then install_packages gridengine; fi
find_control_plane || true # Only the check row needs it, and that row says what is missing.
if [[ -z ${USAGE_ADAPTER:-} ]]; then
  install_packages build
  build_preset release usage-adapter >&2
fi
exec "$PYTHON" "$ROOT/tests/bench/bench.py" "$@"
