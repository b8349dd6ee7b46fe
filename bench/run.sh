#!/usr/bin/env bash
# Usage: bench/run.sh [--base-port P] [--rows N] [--threads N] [--seconds N]
# Starts a cluster of 3 region servers in a scratch folder, measures it, and removes it.
# Prints one line of JSON per measurement. docs/performance.md explains them.
set -euo pipefail
source "$(dirname "$0")/../bin/lib/common.sh"
source "$ROOT/bin/lib/build.sh"
source "$ROOT/bin/lib/cluster.sh"

help_if_asked "$@"
parse_options "base-port rows threads seconds" "$@"
install_packages "${BASE_PACKAGES[@]}" >&2
build "${PROGRAM_TARGETS[@]}" regiondb-bench >&2

scratch=$(mktemp -d)
trap '"$ROOT/bin/stop-regiondb.sh" --dir "$scratch" >/dev/null && rm -rf "$scratch"' EXIT

began=$(date +%s%3N)
"$ROOT/bin/start-regiondb.sh" --dir "$scratch" --base-port "${GIVEN[base-port]:-7600}" >/dev/null
echo "{\"phase\":\"start\",\"ms\":$(($(date +%s%3N) - began))}"

resident_kib=$(awk '/^VmRSS/ {print $2}' "/proc/$(<"$scratch/run/regionserver-1.pid")/status")
echo "{\"phase\":\"idle\",\"region_server_rss_mib\":$(((resident_kib + 1023) / 1024))}"

options=(--connect "$(<"$scratch/run/regionserver-1.address")")
for name in rows threads seconds; do
  [[ -z ${GIVEN[$name]:-} ]] || options+=("--$name" "${GIVEN[$name]}")
done
"$PROGRAMS/regiondb-bench" "${options[@]}"
