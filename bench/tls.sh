#!/usr/bin/env bash
# Usage: bench/tls.sh [--base-port P]
# Measures reads with security and without, in scratch folders. It uses ports P to P+399.
set -euo pipefail
source "$(dirname "$0")/../bin/lib/common.sh"
source "$ROOT/bin/lib/build.sh"
help_if_asked "$@"

{
  install_packages "${BASE_PACKAGES[@]}" python3
  build "${PROGRAM_TARGETS[@]}"
} >&2
exec python3 -B "$ROOT/bench/tls.py" "$@"
