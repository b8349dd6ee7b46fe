#!/usr/bin/env bash
# Usage: bin/stop-regiondb.sh [--dir D]
# Stops every process of the cluster in D, and keeps its data.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$ROOT/bin/lib/cluster.sh"
source "$ROOT/bin/lib/processes.sh"

help_if_asked "$@"
parse_options dir "$@"
((${#WORDS[@]} == 0)) || die "unexpected '${WORDS[0]}'; see $0 --help" 2
if [[ ! -d $DIR/run ]]; then
  echo "There is no cluster in $DIR"
  exit 0
fi
lock_folder

# ZooKeeper goes last, so that the others can sign off there.
mapfile -t members < <(known_processes regionserver && known_processes master)
stop_processes "${members[@]}"
stop_processes zookeeper-1
echo "regiondb is stopped; its data stays in $DIR"
