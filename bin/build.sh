#!/usr/bin/env bash
# Usage: bin/build.sh
# Installs the packages that are missing, and builds the programs into build/bin.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$ROOT/bin/lib/build.sh"

help_if_asked "$@"
(($# == 0)) || die "unexpected '$1'; see $0 --help" 2
install_packages "${BASE_PACKAGES[@]}"
build_programs
