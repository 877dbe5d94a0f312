#!/bin/sh
# Writes the dumps that usage-adapter's gridengine source reads. Made for cron, and to be
# copied to a submit host on its own. A dump is replaced only by a complete one, so after a
# failure the old one stays and its age tells the adapter.
set -u

usage() {
  cat <<'END'
Usage: gridengine-dump.sh DIRECTORY [SECONDS]

Writes the cell's shares, queues, hosts, jobs and settings into DIRECTORY, readable by all.
Each command gets SECONDS (default 12). Source the cell's settings.sh first, if it has one.
Prints nothing and exits with 0 unless a command fails.
END
}

case ${1-} in
  -h | --help) usage && exit ;;
  '' | -*) usage >&2 && exit 2 ;;
esac
directory=$1
seconds=${2-12}
case $#:$seconds in
  [12]:*[!0-9]* | [12]: | [12]:0*) usage >&2 && exit 2 ;;
  [12]:*) ;;
  *) usage >&2 && exit 2 ;;
esac

# No distribution puts it on PATH. $SGE_ROOT may hold several architectures, so ours comes first.
find_share_mon() {
  command -v sge_share_mon && return
  root=${SGE_ROOT:-/var/lib/gridengine}
  for folder in "$root/utilbin/$("$root/util/arch" 2>/dev/null)" "$root"/utilbin/* \
    /usr/lib/gridengine; do
    [ -x "$folder/sge_share_mon" ] && echo "$folder/sge_share_mon" && return
  done
  echo sge_share_mon
}

# Leaves the output in $work, to be published.
# dump FILE COMMAND...
dump() {
  name=$1
  file=$directory/$name
  shift
  timeout -k 2 "$seconds" "$@" </dev/null >"$work/output" 2>"$work/errors"
  code=$?
  # qstat -j exits with 0 when qmaster is down. The spelling is its own.
  if [ $code -eq 0 ] && head -n 2 "$work/output" | grep -Eq '^<comm?unication_error'; then
    code=-1
  fi
  if [ $code -eq 0 ] && [ -s "$work/output" ]; then
    mv -f "$work/output" "$work/$name" || status=1
    return
  fi
  # A cell need not have a share tree, and that is not worth a mail from cron every minute.
  if [ $code -eq 2 ] && grep -qi 'no share tree' "$work/output" "$work/errors"; then
    rm -f "$file"
    return
  fi
  case $code in
    0) problem='printed nothing' ;;
    -1) problem='got no answer from qmaster' ;;
    124 | 137) problem="took more than $seconds s" ;;
    127) problem="was not found (source the cell's settings.sh)" ;;
    *) problem="exited with $code" ;;
  esac
  echo "gridengine-dump.sh: $1 $problem, so $file is unchanged" >&2
  cat "$work/errors" >&2
  status=1
}

publish() {
  for name; do
    [ ! -f "$work/$name" ] || mv -f "$work/$name" "$directory/$name" || status=1
  done
}

umask 022 # The adapter runs as another user.
mkdir -p "$directory" || exit 1
# Beside the dumps, because a rename is atomic only within one file system.
work=$(mktemp -d "$directory/.gridengine-dump.XXXXXX") || exit 1
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

export LC_ALL=C # Decimal points, not commas.
status=0
# Without -u, the usage of idle users is not decayed.
dump share_mon.txt "$(find_share_mon)" -c 1 -u -n
publish share_mon.txt
dump sched_conf.txt qconf -ssconf
dump global_conf.txt qconf -sconf
publish sched_conf.txt global_conf.txt
dump queues.xml qstat -g c -xml
dump hosts.xml qhost -F slots -xml
dump jobs.xml qstat -f -F slots -xml -u '*'
dump job_details.xml qstat -j '*' -xml
# The details hold every job's environment, so only the limits on array jobs are kept.
if [ -f "$work/job_details.xml" ]; then
  mv -f "$work/job_details.xml" "$work/all_details" || exit 1
  sed -n -E -e 's,^ *(</?(detailed_job_info|unknown_jobs))[ >].*,\1>,p' \
    -e '\,^ *<(JB_job_number|JB_ja_task_concurrency)>[0-9]+</[A-Za-z_]+>$,p' \
    "$work/all_details" >"$work/job_details.xml" || exit 1
fi
# A job is never listed before its limit is.
publish job_details.xml hosts.xml queues.xml jobs.xml
exit $status
