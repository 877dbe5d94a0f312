#!/usr/bin/env bash
# Checks that memory and file descriptors stay flat while pods come and go.
set -euo pipefail

usage() {
  cat <<'END'
Usage: scripts/soak.sh [--minutes N]

Installs what is missing, builds, then runs the adapter on loopback, with a source of every type,
while pods come and go. Prints a line each minute, and exits with 1 if memory, descriptors or
threads grew or an answer was wrong.

  --minutes N   How long to run; 20 by default. Under 10, warming up may count as growth.
  --help        Show this text.

Set USAGE_ADAPTER to run that binary and build nothing.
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
if [[ -z ${USAGE_ADAPTER:-} ]]; then
  install_packages build
  build_preset release usage-adapter >&2
fi
exec "$PYTHON" "$ROOT/tests/bench/soak.py" "$@"
