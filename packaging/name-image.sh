#!/usr/bin/env bash
# name-image.sh IMAGE FOLDER: makes the copies of charts/ and manifests/ in the folder name that
# image, so that installing them takes no setting.
set -euo pipefail

image=$1 folder=$2

# replace FILE OLD NEW
replace() {
  if ! grep -q "$2" "$1"; then
    echo "$1 has no place for the image: nothing matches $2" >&2
    exit 1
  fi
  sed --in-place "s|$2|$3|" "$1"
}

replace "$folder/charts/usage-adapter/values.yaml" '^  repository: ""$' "  repository: \"$image\""
replace "$folder/manifests/deployment.yaml" 'registry\.invalid/usage-adapter' "$image"
sed --in-place '/^# The image is a placeholder/d' "$folder/manifests/kustomization.yaml"
