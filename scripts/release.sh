#!/usr/bin/env bash
# The steps of a release. .github/workflows/release.yml runs them for a version tag.
set -euo pipefail

usage() {
  cat <<'END'
Usage: REGISTRY=HOST/OWNER scripts/release.sh STEP

  version   Prints the version, if the program, the chart and TAG agree on it.
  deb       Builds the .deb for this machine into DIST. Run it on Debian 12, on amd64 and on arm64.
  files     Writes the chart and the manifests into DIST, and SHA256SUMS for all that is there.
  image     Builds and pushes REGISTRY/usage-adapter:VERSION-ARCH. Run it on amd64 and on arm64.
  publish   Joins those images as REGISTRY/usage-adapter:VERSION, pushes the chart to
            oci://REGISTRY/charts, and makes a GitHub release of DIST with `gh`.

Only the last two publish anything. Every chart and manifest that is made names the released image.

Environment:
  TAG              The git tag, vVERSION. `image` and `publish` need it.
  DIST             Where the files go (default build/dist).
  BUILD            A finished build for `deb` to package, in place of a new one.
  SOURCE_URL       The repository's web address, for the image's label and the chart's links.
  REGISTRY_USER    With REGISTRY_TOKEN, a login for the registry. Otherwise yours is used.
END
}

misuse() { echo "$1 Try --help." >&2 && exit 2; }
fail() { echo "$1" >&2 && exit 1; }

step=${1:-}
case $step in
  -h | --help) usage && exit ;;
  version | deb | files | image | publish) (($# == 1)) || misuse "Unknown argument '$2'." ;;
  *) misuse "Name a step: version, deb, files, image or publish." ;;
esac

# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"

ARCHITECTURES=(amd64 arm64)
DIST=$(realpath --canonicalize-missing "${DIST:-$ROOT/build/dist}")

version=$(sed -n 's/^project(usage-adapter VERSION \([0-9.]*\) .*/\1/p' "$ROOT/CMakeLists.txt")
for line in "version: $version" "appVersion: \"$version\""; do
  grep -qxF "$line" "$ROOT/charts/usage-adapter/Chart.yaml" ||
    fail "CMakeLists.txt has version $version, so the chart's Chart.yaml needs the line: $line"
done
if [[ ${TAG:-v$version} != "v$version" ]]; then
  fail "The tag is $TAG, but CMakeLists.txt and Chart.yaml have version $version."
elif [[ $step == version ]]; then
  echo "$version" && exit
elif [[ -z ${TAG:-} && $step =~ image|publish ]]; then
  misuse "This step publishes, so it needs TAG=v$version."
fi

# An owner's name may have capitals, and an image's may not.
registry=${REGISTRY:-}
registry=${registry,,}
[[ $registry =~ ^[a-z0-9][-a-z0-9._:/]*[a-z0-9]$ ]] || misuse "Set REGISTRY, as HOST/OWNER."
image=$registry/usage-adapter
chart=$DIST/usage-adapter-$version.tgz

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# log_in COMMAND...: the token goes by standard input, where no list of processes shows it.
log_in() {
  [[ -n ${REGISTRY_TOKEN:-} ]] || return 0
  "$@" login "${registry%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_TOKEN"
}

make_deb() {
  local build=${BUILD:-$ROOT/build/package}
  if [[ -z ${BUILD:-} ]]; then
    install_packages build deb
    cmake -S "$ROOT" -B "$build" -G Ninja -DBUILD_TESTING=OFF
    cmake --build "$build" --parallel "$(nproc)"
  fi
  USAGE_ADAPTER_IMAGE=$image quietly cpack --config "$build/CPackConfig.cmake" -B "$work"
  mkdir -p "$DIST"
  cp --verbose "$work"/*.deb "$DIST"
}

make_files() {
  find_helm
  find_kubectl
  cp --recursive "$ROOT"/{charts,manifests} "$work"
  "$ROOT/packaging/name-image.sh" "$image" "$work"
  if [[ -n ${SOURCE_URL:-} ]]; then
    # The chart travels without the manual.
    sed --in-place "s|](\.\./\.\./|]($SOURCE_URL/blob/v$version/|g" \
      "$work/charts/usage-adapter/README.md"
  fi
  mkdir -p "$DIST"
  helm package "$work/charts/usage-adapter" --destination "$DIST"
  kubectl kustomize "$work/manifests" >"$DIST/usage-adapter-$version.yaml"
  (cd "$DIST" && sha256sum usage-adapter[-_]"$version"[._]* >SHA256SUMS)
}

# Each architecture is built on its own machine, since emulation would take hours.
push_image() {
  local architecture labels=(--label "org.opencontainers.image.version=$version")
  architecture=$(dpkg --print-architecture)
  if [[ -n ${SOURCE_URL:-} ]]; then labels+=(--label "org.opencontainers.image.source=$SOURCE_URL"); fi
  docker build --pull "${labels[@]}" --tag "$image:$version-$architecture" "$ROOT"
  docker run --rm --network none "$image:$version-$architecture" --version
  log_in docker
  docker push "$image:$version-$architecture"
}

publish() {
  local architecture files
  for architecture in "${ARCHITECTURES[@]}"; do
    grep -qs " usage-adapter_${version}_$architecture.deb$" "$DIST/SHA256SUMS" ||
      fail "$DIST/SHA256SUMS has no .deb for $architecture. Run \`deb\` there, and then \`files\`."
  done
  (cd "$DIST" && sha256sum --check --quiet SHA256SUMS)
  mapfile -t files < <(cut -d ' ' -f 3 "$DIST/SHA256SUMS")
  find_helm
  log_in docker
  log_in helm registry

  # In this order, nothing is ever published that names something which is not.
  docker buildx imagetools create --tag "$image:$version" "${ARCHITECTURES[@]/#/$image:$version-}"
  helm push "$chart" "oci://$registry/charts"
  cat >"$work/notes.md" <<NOTES
\`\`\`sh
helm install usage-adapter oci://$registry/charts/usage-adapter --version $version \\
  --namespace usage-adapter --create-namespace
\`\`\`

The image is \`$image:$version\`, for amd64 and arm64. The packages are for Debian 12.
Before an upgrade, read CHANGELOG.md.
NOTES
  (cd "$ROOT" && gh release create "$TAG" --verify-tag --title "usage-adapter $version" \
    --notes-file "$work/notes.md" "${files[@]/#/$DIST/}" "$DIST/SHA256SUMS")
}

case $step in
  deb) make_deb ;;
  files) make_files ;;
  image) push_image ;;
  publish) publish ;;
esac
