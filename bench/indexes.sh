#!/usr/bin/env bash
# Usage: bench/indexes.sh [--base-port P] [lookups|writes|reshard]...
# Measures indexes on a million rows, and a reshard, each in a scratch folder: those named, or all.
# It needs 15 GB of disk. docs/indexes.md and docs/resharding.md have the method.
set -euo pipefail
source "$(dirname "$0")/../bin/lib/common.sh"
source "$ROOT/bin/lib/build.sh"
help_if_asked "$@"

{
  install_packages "${BASE_PACKAGES[@]}" python3
  build "${PROGRAM_TARGETS[@]}" index-bench steady-writer
} >&2
exec python3 -B "$ROOT/bench/indexes.py" "$@"
