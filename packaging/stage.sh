#!/usr/bin/env bash
# stage.sh PROGRAM STAGE DATA DOC: fills STAGE/data and STAGE/doc with what is to be installed in
# the folders DATA and DOC, and writes the man page beside them. If USAGE_ADAPTER_IMAGE is set, the
# chart and the manifests name that image.
set -euo pipefail

program=$1 stage=$2 data=$3 doc=$4
source=$(realpath "$(dirname "$0")/..")

# These are not under doc/, which slim systems leave out: the package's config reads the sample.
DATA_FILES=(charts dashboards examples manifests)
DOC_FILES=(CHANGELOG.md CONTRIBUTING.md README.md docs)

# installed PATH: prints where a path of the checkout is installed, or nothing.
installed() {
  if [[ " ${DATA_FILES[*]} " == *" ${1%%/*} "* ]]; then
    echo "$data/$1"
  elif [[ " ${DOC_FILES[*]} " == *" ${1%%/*} "* ]]; then
    echo "$doc/$1"
  fi
}

# shellcheck disable=SC2001 # Before Bash 5.2, a substitution cannot repeat what it matched.
literal() { sed 's/[][\.*^$|&+?(){}]/\\&/g' <<<"$1"; }

# relink FILE PAGE: the file is a copy of that page of the checkout. Its links come to lead where
# their targets are installed, and one to source code becomes text. A dead one stays, for a test.
relink() {
  local file=$1 page=$2 link target new from edits=()
  from=$(dirname "$(installed "$page")")
  while read -r link; do
    target=$source/$(dirname "$page")/$link
    [[ -e $target ]] || continue
    target=$(realpath --relative-to "$source" "$target")
    new=$(installed "$target")
    link=$(literal "$link")
    if [[ -n $new ]]; then
      new=$(realpath --canonicalize-missing --no-symlinks --relative-to "$from" "$new")
      edits+=(-e "s|\]\($link([#)])|]($(literal "$new")\1|g")
    else
      target=$(literal "$target")
      edits+=(-e "s|\[$target\]\($link(#[^)]*)?\)|\`$target\`|g")
      edits+=(-e "s|\[([^][]*)\]\($link(#[^)]*)?\)|\1 (\`$target\` in the source)|g")
    fi
  done < <(grep -oE '\]\([^)#:]+[#)]' "$file" | sed -E 's/^..|.$//g' | sort -u)
  # The whole page is one line to sed, since a link's text may be wrapped.
  if ((${#edits[@]})); then sed --in-place --null-data -E "${edits[@]}" "$file"; fi
}

mkdir -p "$stage"/{data,doc}
cp --recursive "${DATA_FILES[@]/#/$source/}" "$stage/data"
cp --recursive "${DOC_FILES[@]/#/$source/}" "$stage/doc"
chmod --recursive u+w "$stage"
for part in data doc; do
  find "$stage/$part" -name '*.md' -printf '%P\n' | while read -r page; do
    relink "$stage/$part/$page" "$page"
  done
done
if [[ -n ${USAGE_ADAPTER_IMAGE:-} ]]; then
  "$source/packaging/name-image.sh" "$USAGE_ADAPTER_IMAGE" "$stage/data"
fi
"$source/packaging/man-page.sh" "$program" "$data" "$doc" |
  gzip --best --no-name >"$stage/usage-adapter.1.gz"
