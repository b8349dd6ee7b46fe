#!/usr/bin/env bash
# Usage: bench/failover.sh [--base-port P] [--rounds N] [--saturated SECONDS]
# Measures the longest gap that a steady writer sees when a region server fails or restarts, in a
# scratch cluster. Prints one line of JSON per kind of fault. docs/performance.md explains them.
#
#   --rounds N            of each fault (default 5)
#   --saturated SECONDS   instead, keep every core busy for this long, and count the failovers
set -euo pipefail
source "$(dirname "$0")/../bin/lib/common.sh"
source "$ROOT/bin/lib/build.sh"
source "$ROOT/bin/lib/cluster.sh"
source "$ROOT/bench/steady_writer.sh"

help_if_asked "$@"
parse_options "base-port rounds saturated" "$@"
check_number rounds 1 1000
check_number saturated 1 86400
install_packages "${BASE_PACKAGES[@]}" >&2
build "${PROGRAM_TARGETS[@]}" steady-writer bad-disk >&2

scratch=$(mktemp -d)
helpers=()
clean_up() {
  rm -f "$scratch"/hang/*
  kill "${helpers[@]}" "${WRITER_PID:-}" 2>/dev/null || true
  "$ROOT/bin/stop-regiondb.sh" --dir "$scratch" >/dev/null && rm -rf "$scratch"
}
trap clean_up EXIT
mkdir "$scratch/hang"
export REGIONDB_DISK_FAULTS=$scratch/hang

regiondb() { "$PROGRAMS/regiondb" --dir "$scratch" --timeout 120s "$@"; }
hangable() { LD_PRELOAD=$PROGRAMS/libbad-disk.so "$@" --dir "$scratch" >/dev/null; }
daemon() { hangable "$ROOT/bin/regiondb-daemon.sh" "$1" regionserver --id "$2"; }
pid() { cat "$scratch/run/regionserver-$1.pid"; }
leader() { regiondb --json locate "$1" "$2" | sed -E 's/.*"primary":([0-9]+).*/\1/'; }
await_sound() { until regiondb check >/dev/null; do :; done; }

# Each of these is given the server that leads the writer's row, and leaves GAP set.
sigkill() {
  kill -KILL "$(pid "$1")"
  read_gap
  daemon start "$1"
}

sigstop() {
  kill -STOP "$(pid "$1")"
  read_gap
  kill -CONT "$(pid "$1")"
}

hung_disk() {
  touch "$scratch/hang/$(pid "$1")"
  sleep 0.1
  read_gap
  rm "$scratch"/hang/*
}

sigkill_backup() { sigkill $(($1 % 3 + 1)); }
sigstop_backup() { sigstop $(($1 % 3 + 1)); }
hung_disk_backup() { hung_disk $(($1 % 3 + 1)); }

rolling_restart() {
  for id in 1 2 3; do daemon restart "$id"; done
  read_gap
}

measure() {
  local gaps=() round server
  for ((round = 0; round < ${GIVEN[rounds]:-5}; round++)); do
    await_sound
    server=$(leader one a)
    sleep "0.$((RANDOM % 10))"
    read_gap
    "$1" "$server"
    gaps+=("$GAP")
  done
  report_gaps fault "$1" "${gaps[@]}"
}

# The time from the kill until a row in each of the 3,000 regions has been written.
measure_many_regions() {
  local gaps=() round began
  for ((round = 0; round < ${GIVEN[rounds]:-5}; round++)); do
    regiondb create many --regions 3000 --algorithm hex >/dev/null
    regiondb --json regions many | grep -oE '"start":"[0-9a-f]*' |
      sed 's/.*"//; s/$/0,v/; 1i key,v' >"$scratch/rows.csv"
    regiondb import many "$scratch/rows.csv" >/dev/null
    regiondb count many >/dev/null
    began=$(date +%s%3N)
    kill -KILL "$(pid 1)"
    regiondb import many "$scratch/rows.csv" >/dev/null
    gaps+=($(($(date +%s%3N) - began)))
    daemon start 1
    regiondb drop many --yes >/dev/null
  done
  report_gaps fault sigkill_1000_regions "${gaps[@]}"
}

measure_saturation() {
  local i
  for ((i = 0; i < $(nproc); i++)); do
    sha256sum /dev/zero &
    helpers+=($!)
  done
  sleep "$1"
  read_gap
  echo "{\"fault\":\"saturated\",\"seconds\":$1,\"max_gap_ms\":$GAP,\"changes_of_primary_or_set\":$(
    grep -c ' leads, with ' "$scratch/logs/master-1.log" || true
  )}"
}

hangable "$ROOT/bin/start-regiondb.sh" --base-port "${GIVEN[base-port]:-7600}"
regiondb balancer off >/dev/null
regiondb create one >/dev/null
start_writer "$scratch" one a
if [[ -n ${GIVEN[saturated]:-} ]]; then
  measure_saturation "${GIVEN[saturated]}"
  exit
fi
for fault in sigkill sigkill_backup sigstop sigstop_backup hung_disk hung_disk_backup rolling_restart; do
  measure "$fault"
done
stop_writer
measure_many_regions
