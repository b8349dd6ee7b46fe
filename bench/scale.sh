#!/usr/bin/env bash
# Usage: bench/scale.sh [--base-port P] [data|files|tail|split|regions|wide|takeover]...
# Measures large tables, regions, rows and clusters, each in a scratch folder: those named, or all.
# It needs 15 GB of disk. docs/performance.md has the method.
set -euo pipefail
source "$(dirname "$0")/../bin/lib/common.sh"
source "$ROOT/bin/lib/build.sh"
help_if_asked "$@"

{
  install_packages "${BASE_PACKAGES[@]}" python3
  build "${PROGRAM_TARGETS[@]}" simulated-servers steady-writer wide-row-bench
} >&2
exec python3 -B "$ROOT/bench/scale.py" "$@"
