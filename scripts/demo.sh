#!/usr/bin/env bash
# Installs what is missing, builds, and shows a real HPA reading the five-GPU sample.
set -euo pipefail

usage() {
  cat <<'END'
Usage: scripts/demo.sh [--keep]

Installs what is missing, builds, then starts the adapter on the five-GPU sample beside a local
Kubernetes control plane and prints what kubectl says. Everything listens on 127.0.0.1.
It also shows YARN queues, and writes a report of a generated month to build/demo-report.html.
Then it finds an HPA's cheapest target for that month, and writes build/demo-simulate.html.

  --keep   Leave it running until Ctrl-C, and print commands to try.
  --help   Show this text.
END
}

for argument in "$@"; do
  case $argument in
    --keep) ;;
    -h | --help) usage && exit ;;
    *) echo "Unknown argument '$argument'. Try --help." >&2 && exit 2 ;;
  esac
done

# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"

install_packages build rig
build_preset release usage-adapter >&2
find_control_plane || echo "The demo will run without Kubernetes." >&2

export USAGE_ADAPTER=$ROOT/build/release/bin/usage-adapter
exec "$PYTHON" "$ROOT/tests/e2e/demo.py" "$@"
