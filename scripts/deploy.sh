#!/usr/bin/env bash
# From a checkout to a cluster. It does not source lib/setup.sh, whose settings are for tests.
set -euo pipefail

usage() {
  cat <<'END'
Usage: scripts/deploy.sh IMAGE [OPTION...] [-- HELM-FLAG...]

Builds the image and pushes it, installs the chart, prints the IAM grant if one is needed, and runs
`usage-adapter check`. Run it again to upgrade: the values given before are kept.
It needs docker or podman, kubectl, and Helm 3.14 or later.

  IMAGE                  With no tag, in a registry that you can push to and the nodes can pull from
  --context NAME         Of the kubeconfig [its current one]
  -n, --namespace NAME   Where to install [usage-adapter]
  --arch ARCH            amd64 or arm64 [that of the nodes; if they differ, this machine's]
  --tag TAG              [the version and the commit, and the time if the checkout has changes]
  --help                 Show this text.

Examples:
  scripts/deploy.sh REGISTRY/usage-adapter
  scripts/deploy.sh REGISTRY/usage-adapter -- --set-file config=config.yaml
END
}

ROOT=$(cd "$(dirname "$0")/.." && pwd -P)
CHART=$ROOT/charts/usage-adapter
RELEASE=usage-adapter

misuse() { echo "$1 Try --help." >&2 && exit 2; }
fail() { echo "$1" >&2 && exit 1; }
have() { command -v "$1" >/dev/null; }

image='' context='' namespace=usage-adapter arch='' tag=''
while (($#)); do
  case $1 in
    -h | --help) usage && exit ;;
    --) shift && break ;;
    --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
    --context | --namespace | -n | --arch | --tag)
      [[ -n ${2:-} ]] || misuse "$1 needs a value."
      if [[ $1 == -n ]]; then namespace=$2; else printf -v "${1#--}" %s "$2"; fi
      shift
      ;;
    -*) misuse "Unknown argument '$1'. Flags for helm go after --." ;;
    *)
      [[ -z $image ]] || misuse "Unknown argument '$1'."
      image=$1
      ;;
  esac
  shift
done
helm_flags=("$@")

[[ $image == */* ]] || misuse "Name the image to push, as REGISTRY/usage-adapter."
[[ ${image##*/} != *[:@]* ]] || misuse "Give the image without a tag, and any tag with --tag."
[[ $arch =~ ^(amd64|arm64)?$ ]] || misuse "--arch is amd64 or arm64, not '$arch'."

builder=docker
have docker || builder=podman
have $builder || fail "Building the image takes docker or podman, and neither is on PATH."
for program in helm kubectl; do have $program || fail "$program is not on PATH."; done
[[ $(helm upgrade --help) == *--reset-then-reuse-values* ]] || fail "This needs Helm 3.14 or later."

# The context is fixed now, since the user may switch to another during the build.
context=${context:-$(kubectl config current-context)}
kube() { kubectl --context "$context" --namespace "$namespace" "$@"; }

choose_architecture() {
  local nodes own=amd64
  nodes=$(kube get nodes -o 'jsonpath={.items[*].metadata.labels.kubernetes\.io/arch}') || return
  if [[ $(uname -m) =~ ^(aarch64|arm64)$ ]]; then own=arm64; fi
  # Autopilot may have no nodes yet, and its default ones are amd64.
  case $nodes in
    *amd64*arm64* | *arm64*amd64*) echo $own ;;
    *arm64*) echo arm64 ;;
    *) echo amd64 ;;
  esac
}

# Nodes keep an image that they have pulled, so other code needs another tag.
choose_tag() {
  local version commit now
  version=$(sed -n 's/^appVersion: "\(.*\)"/\1/p' "$CHART/Chart.yaml")
  now=$(date -u +%Y%m%d%H%M%S)
  if ! commit=$(git -C "$ROOT" rev-parse --short HEAD 2>/dev/null); then
    echo "$version-$now"
  elif [[ -n $(git -C "$ROOT" status --porcelain) ]]; then
    echo "$version-$commit-$now"
  else
    echo "$version-$commit"
  fi
}

install_chart() {
  local flags=(--reset-then-reuse-values)
  # Helm 4's server-side apply would stop at a field that `kubectl scale` or `edit` has set.
  if [[ $(helm upgrade --help) == *--server-side* ]]; then flags+=(--server-side=false); fi
  # An earlier digest would win over the new tag.
  helm upgrade --install $RELEASE "$CHART" --kube-context "$context" --namespace "$namespace" \
    --create-namespace "${flags[@]}" --set-string "image.repository=$image,image.tag=$tag" \
    --set-string "image.digest=,image.architecture=$arch" ${helm_flags[@]+"${helm_flags[@]}"} "$@"
}

# Copies the chart's notes, and fills in their IAM grant if gcloud knows the project.
fill_in_project() {
  local notes=$1 project='' number=''
  if [[ $notes == *PROJECT_ID* ]] && have gcloud; then
    # The cluster's own project comes first, since gcloud's default may be another.
    if [[ $context =~ ^gke_([^_]+)_ ]]; then
      project=${BASH_REMATCH[1]}
    else
      project=$(gcloud config get-value project 2>/dev/null) || true
    fi
    if [[ -n $project ]]; then
      number=$(gcloud --quiet projects describe "$project" --format='value(projectNumber)') || true
    fi
  fi
  if [[ -n $number ]]; then
    notes=$(sed -e 's/\. Fill in PROJECT_.*/:/' -e "s|PROJECT_ID|$project|g" \
      -e "s|PROJECT_NUMBER|$number|g" <<<"$notes")
  fi
  echo "$notes"
}

# The adapter registers a moment after it is Ready. If it never does, `check` will say why.
wait_for_registration() {
  local arguments names=() deadline=$((SECONDS + 60))
  arguments=$(kube get "$1" -o 'jsonpath={.spec.containers[0].args[*]}')
  [[ $arguments == *--register=* ]] || return 0
  if [[ $arguments != *--register-groups=custom* ]]; then
    names+=(v1beta1.external.metrics.k8s.io)
  fi
  if [[ $arguments =~ --register-groups=[a-z,]*custom ]]; then
    names+=(v1beta{1,2}.custom.metrics.k8s.io)
  fi
  until kube wait apiservice "${names[@]}" --for condition=Available --timeout 5s &>/dev/null; do
    ((SECONDS < deadline)) || return 0
    sleep 1
  done
}

echo "== Trying the chart on $context"
arch=${arch:-$(choose_architecture)}
tag=${tag:-$(choose_tag)}
# A wrong value or a taken API group shows now, and not after the build.
install_chart --dry-run=server >/dev/null

echo "== Building $image:$tag for $arch"
$builder build --platform "linux/$arch" --tag "$image:$tag" "$ROOT"
$builder push "$image:$tag" || fail "The push failed. Log in to ${image%%/*}, and run this again."

echo "== Installing into the namespace $namespace"
if ! output=$(install_chart --wait); then
  kube get pods --selector "app.kubernetes.io/instance=$RELEASE" >&2
  fail "The install did not finish. To see why: kubectl --context $context describe pods -n $namespace"
fi
fill_in_project "${output#*$'\nNOTES:\n'}"

echo
echo "== Checking"
# After an upgrade, the older pods may still be shutting down.
pod=$(kube get pods --selector "app.kubernetes.io/instance=$RELEASE,pod-template-hash" \
  --sort-by .metadata.creationTimestamp -o name | tail -n 1)
[[ -n $pod ]] || fail "It is installed, but has no pod to run \`check\` in."
wait_for_registration "$pod"
if ! kube exec "$pod" --container usage-adapter -- usage-adapter check; then
  echo "It is installed, but \`check\` did not pass." >&2
  if [[ $output == *add-iam-policy-binding* ]]; then
    echo "If you have not yet made the IAM grant above, make it. It takes a few minutes to work." >&2
  fi
  fail "To check again: kubectl --context $context exec -n $namespace $pod -- usage-adapter check"
fi
