#!/usr/bin/env bash
# Usage: tests/happybase/install.sh
# Installs conda-forge's happybase into the user's cache folder, where bin/test.sh looks for it.
set -euo pipefail
source "$(dirname "$0")/../../bin/lib/common.sh"
source "$ROOT/bin/lib/build.sh"
help_if_asked "$@"

! has_happybase || exit 0
folder=${HAPPYBASE_PYTHON%/bin/python}
# It imports pkg_resources, which later setuptools lack.
install_from_conda_forge "$folder" happybase 'setuptools<81'
has_happybase || die "happybase was installed in $folder, but cannot be imported"
