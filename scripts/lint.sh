#!/usr/bin/env bash
# Checks the C++, the Python, the shell scripts and the workflows. Every warning is an error.
set -euo pipefail

usage() {
  cat <<'END'
Usage: scripts/lint.sh [--fix] [FILE or FOLDER...]

Runs clang-format and clang-tidy on the C++, ruff on the Python, shellcheck on the scripts and
actionlint on the workflows: on the paths given, or else on every file that git does not ignore.

  --fix    Format the C++ and the Python, and apply ruff's safe fixes, before checking.
  --help   Show this text.
END
}

fix=false
paths=()
for argument in "$@"; do
  case $argument in
    --fix) fix=true ;;
    -h | --help) usage && exit ;;
    -*) echo "Unknown argument '$argument'. Try --help." >&2 && exit 2 ;;
    *) paths+=("$(realpath --canonicalize-existing "$argument")") ;;
  esac
done

# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"
cd "$ROOT"

failed=()

# check NAME COMMAND...: carries on after a failure, so that one run shows every problem.
check() {
  local name=$1
  shift
  echo "== $name"
  "$@" || failed+=("$name")
}

clang_tidy() {
  # clang-tidy reads the compile commands and the generated headers.
  install_packages build &&
    quietly build_preset release monitoring_proto keda_proto &&
    "$PYTHON" scripts/lib/tidy.py build/release "$CACHE_DIR/clang-tidy" "$@"
}

install_packages lint

cpp=() python=() shell=() workflows=()
files=$(git -c core.quotePath=false ls-files --cached --others --exclude-standard -- "${paths[@]}")
while IFS= read -r file; do
  [[ -f $file ]] || continue # Deleted, but not yet committed.
  case $file in
    adapter/*.cc | adapter/*.h | tests/*.cc | tests/*.h) cpp+=("$file") ;;
    *.py) python+=("$file") ;;
    *.sh | *.bash | .ci/run | packaging/debian/post* | packaging/debian/pre*) shell+=("$file") ;;
    .github/workflows/*.yml) workflows+=("$file") ;;
  esac
done <<<"$files"
if ((${#cpp[@]} + ${#python[@]} + ${#shell[@]} + ${#workflows[@]} == 0)); then
  echo "There is no C++, Python, shell or workflow file to check in ${paths[*]}." >&2
  exit 2
fi

if ((${#python[@]})); then
  if ruff=$(find_ruff); then
    if $fix; then
      "$ruff" check --quiet --fix-only "${python[@]}" || true # The checks below say what is wrong.
      "$ruff" format --quiet "${python[@]}" || true
    fi
    check "ruff format" "$ruff" format --quiet --diff "${python[@]}"
    check "ruff check" "$ruff" check --quiet "${python[@]}"
  else
    failed+=("ruff (not installed)")
  fi
fi
if ((${#shell[@]})); then
  check shellcheck shellcheck --external-sources "${shell[@]}"
fi
if ((${#workflows[@]})); then
  if actionlint=$(find_actionlint); then
    check actionlint "$actionlint" "${workflows[@]}"
  else
    failed+=("actionlint (not installed)")
  fi
fi
if ((${#cpp[@]})); then
  if $fix; then clang-format-19 -i "${cpp[@]}"; fi
  check clang-format clang-format-19 --dry-run --Werror "${cpp[@]}"
  check clang-tidy clang_tidy "${cpp[@]}"
fi

if ((${#failed[@]})); then
  printf 'FAILED %s\n' "${failed[@]}"
  exit 1
fi
echo "Lint is clean."
