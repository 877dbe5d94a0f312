#!/usr/bin/env bash
# Writes manifests/ from the chart's defaults.
set -euo pipefail

usage() {
  cat <<'END'
Usage: scripts/render-manifests.sh [FOLDER]

Renders charts/usage-adapter into FOLDER, by default manifests/, for `kubectl apply -k`.
Run it after changing the chart: a test fails while the two differ.
END
}

case ${1:-} in
  -h | --help) usage && exit ;;
  -*) echo "Unknown argument '$1'. Try --help." >&2 && exit 2 ;;
esac

# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"
find_helm

folder=${1:-$ROOT/manifests}
name=usage-adapter
# No one can own a name under .invalid, so the placeholder can never pull a stranger's image.
image=registry.invalid/usage-adapter

# render TEMPLATE...: prints their objects, without what means something only under Helm.
render() {
  local template
  for template in "$@"; do
    helm template "$name" "$ROOT/charts/usage-adapter" --namespace "$name" \
      --set "image.repository=$image" --show-only "templates/$template.yaml"
  done | sed -E -e '/^# Source: |^$|helm\.sh\/chart:|app\.kubernetes\.io\/managed-by:/d' \
    -e '/checksum\/config:/d'
}

# write FILE: saves standard input.
write() {
  { echo "# Generated from charts/usage-adapter by scripts/render-manifests.sh." && cat; } \
    >"$folder/$1"
}

mkdir -p "$folder"
# Enough by itself for an adapter that runs elsewhere and is registered by hand.
{
  printf 'apiVersion: v1\nkind: Namespace\nmetadata:\n  name: %s\n' "$name"
  render serviceaccount rbac
} | write rbac.yaml
render rbac-api-service rbac-tls | write registration.yaml
render rbac-metrics-reader | write metrics-reader.yaml
render service deployment poddisruptionbudget | write deployment.yaml
render configmap | sed -e '1,/config\.yaml: |/d' -e 's/^    //' | write config.yaml
write kustomization.yaml <<END
# The image is a placeholder. docs/gke.md has an overlay that sets it, and the config.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml
  - registration.yaml
  - metrics-reader.yaml
  - deployment.yaml
# A generated ConfigMap is named after its content, so a change replaces the pods.
configMapGenerator:
  - name: $name
    namespace: $name
    files: [config.yaml]
END
