# shellcheck shell=bash
# Checks of what a packager or an image build relies on.

# A configure without tests needs no GoogleTest, and has the product but no test target.
check_build_without_tests() (
  folder=$(mktemp -d) || return
  trap 'rm -rf "$folder"' EXIT
  quietly cmake -S "$ROOT" -B "$folder" -G Ninja \
    -DBUILD_TESTING=OFF -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON || return
  targets=$(ninja -C "$folder" -t targets all | cut -d : -f 1)
  if ! grep -qx usage-adapter <<<"$targets"; then
    echo "-DBUILD_TESTING=OFF has no usage-adapter target." >&2
    return 1
  elif grep -E '^unit-tests$|_tests$|^tests/' <<<"$targets" >&2; then
    echo "-DBUILD_TESTING=OFF still has the test targets above." >&2
    return 1
  fi
)
