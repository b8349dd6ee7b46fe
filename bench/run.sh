#!/usr/bin/env bash
# Usage: bench/run.sh [--rounds N] [--seconds N] [--rows N] [--threads N] [--base-port P]
#                     [--no-peer] [--no-gateway]
# Runs regiondb, MongoDB and the floors in turn, each in a scratch folder, and prints the median
# ratios. Each measurement also goes to stderr, as JSON. docs/performance.md has the method.
#
# MongoDB comes from conda-forge, into the user's cache folder. --no-peer leaves it out.
set -euo pipefail
source "$(dirname "$0")/../bin/lib/common.sh"
source "$ROOT/bin/lib/build.sh"
help_if_asked "$@"

mongodb=$CACHE_DIR/mongodb
peer=(--mongodb "$mongodb/bin")
options=()
for option in "$@"; do
  if [[ $option == --no-peer ]]; then peer=(); else options+=("$option"); fi
done

{
  install_packages "${BASE_PACKAGES[@]}" python3 ${peer:+libmongoc-dev}
  [[ -z ${peer:-} || -x $mongodb/bin/mongos ]] || install_from_conda_forge "$mongodb" mongodb
  build "${PROGRAM_TARGETS[@]}" floor-bench gateway-bench ${peer:+mongo-bench}
} >&2
exec python3 -B "$ROOT/bench/compare.py" "${peer[@]}" "${options[@]}"
