#!/usr/bin/env bash
# Usage: bench/rebalance.sh [--base-port P] [--rounds N]
# Measures the planner on simulated clusters. Then, in a scratch cluster under a steady writer: a
# fourth server joining, moves and merges. Prints lines of JSON. docs/performance.md explains them.
#
#   --rounds N   of moves and of merges (default 10)
set -euo pipefail
source "$(dirname "$0")/../bin/lib/common.sh"
source "$ROOT/bin/lib/build.sh"
source "$ROOT/bin/lib/cluster.sh"
source "$ROOT/bench/steady_writer.sh"

help_if_asked "$@"
parse_options "base-port rounds" "$@"
check_number rounds 1 1000
install_packages "${BASE_PACKAGES[@]}" >&2
build "${PROGRAM_TARGETS[@]}" steady-writer plan-bench >&2
"$PROGRAMS/plan-bench"

scratch=$(mktemp -d)
clean_up() {
  kill "${WRITER_PID:-}" 2>/dev/null || true
  "$ROOT/bin/stop-regiondb.sh" --dir "$scratch" >/dev/null && rm -rf "$scratch"
}
trap clean_up EXIT

regiondb() { "$PROGRAMS/regiondb" --dir "$scratch" --timeout 300s "$@"; }
field() { regiondb --json locate "$1" "$2" | sed -E "s/.*\"$3\":\[?([0-9,]*[0-9]).*/\1/"; }

# load TABLE COUNT: rows of 1 KB.
load() {
  awk -v count="$2" 'BEGIN {
    value = sprintf("%1000s", ""); gsub(/ /, "v", value); print "key,v"
    for (i = 0; i < count; i++) printf "r%06d,%s\n", i, value
  }' | regiondb import "$1" - --format csv >/dev/null
}

measure_growth() {
  regiondb create grows --buckets 64 --split-policy disabled >/dev/null
  load grows 200000
  start_writer "$scratch" grows r{000000..000063}
  read_gap
  local began=$SECONDS copies
  "$ROOT/bin/regiondb-daemon.sh" start regionserver --dir "$scratch" --id 4 >/dev/null
  until grep -q 'balancing ends' "$scratch/logs/master-1.log"; do sleep 0.1; done
  read_gap
  stop_writer
  copies=$(cat "$scratch"/logs/regionserver-*.log | grep -c 'is copied to')
  regiondb --json regions grows | grep -oE '"replicas":\[[0-9,]*\],"bytes":[0-9]+' |
    tr -c '0-9\n' ' ' | awk -v copies="$copies" -v gap="$GAP" -v seconds=$((SECONDS - began)) '
      { for (i = 1; i < NF; i++) { held[$i] += $NF; all += $NF } }
      END {
        for (id in held) { off = held[id] * 4 / all - 1; if (off * off > worst * worst) worst = off }
        printf "{\"event\":\"fourth_server\",\"seconds\":%d,\"copies\":%d,\"of_replicas\":%d,", seconds, copies, 3 * NR
        printf "\"percent_of_bytes_on_it\":%.1f,\"percent_off_even\":%.1f,\"max_gap_ms\":%d}\n", 100 * held[4] / all, 100 * worst, gap
      }'
  regiondb drop grows --yes >/dev/null
}

nothing() { :; }

# The server that has no replica becomes the primary.
move() {
  regiondb move one "$(field one r000000 id)" $((10 - ($(field one r000000 replicas | tr , +)))) >/dev/null
}

merge() { regiondb merge one "$(field one r000000 id)" "$(field one r099999 id)" >/dev/null; }

# Until both halves are trimmed.
split() {
  regiondb split one r050000 >/dev/null
  while regiondb --json regions one | grep -q '"trimmed":false'; do sleep 0.2; done
}

# measure EVENT PREPARATION
measure() {
  local gaps=() round
  for ((round = 0; round < ${GIVEN[rounds]:-10}; round++)); do
    "$2"
    sleep 1
    read_gap
    "$1"
    sleep 1  # The old files are deleted meanwhile.
    read_gap
    gaps+=("$GAP")
  done
  report_gaps event "$1" "${gaps[@]}"
}

"$ROOT/bin/start-regiondb.sh" --dir "$scratch" --base-port "${GIVEN[base-port]:-7600}" >/dev/null
measure_growth
regiondb balancer off >/dev/null
regiondb create one --split-policy disabled >/dev/null
load one 100000
start_writer "$scratch" one r000000 r099999
measure nothing true
measure move true
measure merge split
stop_writer
