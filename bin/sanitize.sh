#!/usr/bin/env bash
# Usage: bin/sanitize.sh asan|tsan [CTEST OPTION]...
#        bin/sanitize.sh fuzz [--seconds N] [--jobs J] [TARGET]...
# Builds a preset of CMakePresets.json with clang, and runs the tests or the fuzzers with it. Any
# report from any process is a failure. Run bin/test.sh first, for the packages.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$ROOT/bin/lib/build.sh"
help_if_asked "$@"
[[ ${1:-} =~ ^(asan|tsan|fuzz)$ ]] || die "say asan, tsan or fuzz; see $0 --help" 2
preset=${1/fuzz/asan}

install_packages clang libclang-rt-dev llvm
cd "$ROOT"
cmake --preset "$preset" --log-level=WARNING >/dev/null
export REGIONDB_BUILD_DIR=$ROOT/build/$preset REGIONDB_SANITIZED=yes
if [[ $1 == fuzz ]]; then
  ninja -C "$REGIONDB_BUILD_DIR" -j "$(nproc)" regiondb-fuzz
  PYTHONPATH=tests/cli exec /usr/bin/python3 -B tests/fuzz/run.py "${@:2}"
fi
ninja -C "$REGIONDB_BUILD_DIR" -j "$(nproc)"

# A server that dies of a report is only one more fault to a test, so they are collected here.
reports=$REGIONDB_BUILD_DIR/reports
rm -rf "$reports"
mkdir "$reports"
export ASAN_OPTIONS="log_path='$reports/report'"
export LSAN_OPTIONS="suppressions='$ROOT/tests/lsan.supp':print_suppressions=0"
export UBSAN_OPTIONS=$ASAN_OPTIONS:print_stacktrace=1
export TSAN_OPTIONS="$ASAN_OPTIONS:suppressions='$ROOT/tests/tsan.supp'"
status=0
# The two that are left out link the libraries into programs of their own.
ctest --test-dir "$REGIONDB_BUILD_DIR" --output-on-failure --no-tests=error --parallel "$(nproc)" \
  -E 'cli.test_(library|packages)' "${@:2}" || status=$?
[[ -z $(ls "$reports") ]] || die "there are reports in $reports"
exit "$status"
