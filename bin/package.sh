#!/usr/bin/env bash
# Usage: bin/package.sh
# Installs the packages that are missing, builds, and makes build/regiondb_VERSION_ARCH.deb.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$ROOT/bin/lib/build.sh"

help_if_asked "$@"
(($# == 0)) || die "unexpected '$1'; see $0 --help" 2
install_packages "${BASE_PACKAGES[@]}" dpkg-dev file
build_programs
umask 022
cpack --config "$BUILD_DIR/CPackConfig.cmake" -B "$BUILD_DIR"
