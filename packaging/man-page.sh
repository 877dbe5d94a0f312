#!/usr/bin/env bash
# man-page.sh PROGRAM DATA DOC: prints the man page. Every command, flag and example in it comes
# from the program's --help. DATA and DOC are the folders that it refers the reader to.
set -euo pipefail

program=$1 data=$2 doc=$3

# The completion already reads the list of commands.
# shellcheck source=packaging/completion.bash
source "$(dirname "$0")/completion.bash"

escape() {
  sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" -e 's/`/\\(ga/g' -e 's/^\./\\\&./'
}

# Turns one --help into roff. A table's entry is a term, then its meaning after two spaces or on
# the next lines. Any other indented text, such as the examples, keeps its layout.
to_roff() {
  escape | awk '
    function end_block() { if (verbatim) print ".EE\n.RE"; verbatim = 0 }
    /^ *$/ { blank = 1; table = text = 0; next }
    /^Usage: / { print ".PP\n.B " substr($0, 8); next }
    /^[A-Z][A-Za-z ]*:$/ {
      end_block()
      table = tolower($0) ~ /^(options|positionals|subcommands):$/
      print ".PP\n" $0
      next
    }
    /^[^ ]/ { end_block(); if (!text) print ".PP"; print; table = 0; text = 1; next }
    { text = 0 }
    !table {
      if (!verbatim) print ".RS\n.EX"; else if (blank) print ""
      verbatim = 1; blank = 0
      print "\\&" substr($0, 3)
      next
    }
    /^          / { sub(/^ +/, ""); print "\\&" $0; next }
    {
      sub(/^ +/, "")
      gap = match($0, /  +/)
      print ".TP\n\\fB" (gap ? substr($0, 1, gap - 1) : $0) "\\fR"
      if (gap) print "\\&" substr($0, gap + RLENGTH)
    }
    END { end_block() }
  '
}

# describe WORD...: a subsection for each command under that one, and for each under those.
describe() {
  local command help
  for command in $("$program" "$@" --help | _usage_adapter_commands); do
    help=$("$program" "$@" "$command" --help)
    # A command that answers with the help of another would never end.
    grep -qF -- "usage-adapter ${*:+$* }$command" <<<"$(grep '^Usage: ' <<<"$help")" || continue
    echo ".SS ${*:+$* }$command"
    to_roff <<<"$help"
    describe "$@" "$command"
  done
}

version=$("$program" --version)
help=$("$program" --help)
cat <<PAGE
.TH USAGE\\-ADAPTER 1 "" "$version" "User Commands"
.nh
.ad l
.SH NAME
usage\\-adapter \\- $(head -n 1 <<<"$help" | escape)
.SH SYNOPSIS
$(tail -n +2 <<<"$help" | to_roff)
.SH COMMANDS
PAGE
describe
cat <<PAGE
.SH FILES
.TP
.I $(escape <<<"$doc/README.md")
The manual starts here.
.TP
.I $(escape <<<"$data")
The Helm chart, the manifests, the examples and the dashboard.
PAGE
