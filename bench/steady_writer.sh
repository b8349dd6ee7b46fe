# shellcheck shell=bash
# Runs steady-writer beside a script. Needs common.sh.

# start_writer CLUSTER_FOLDER TABLE ROW...
start_writer() {
  coproc WRITER { exec "$PROGRAMS/steady-writer" "$(cat "$1"/run/regionserver-*.address | paste -sd,)" "${@:2}"; }
}

stop_writer() {
  local input=${WRITER[1]} writer=$WRITER_PID
  exec {input}>&-
  wait "$writer"
}

# Sets GAP to the longest one since it was last called.
read_gap() {
  echo >&"${WRITER[1]}"
  # shellcheck disable=SC2034  # The callers read it.
  read -r GAP <&"${WRITER[0]}"
}

# report_gaps FIELD NAME GAP...
report_gaps() {
  local sorted
  mapfile -t sorted < <(printf '%s\n' "${@:3}" | sort -n)
  echo "{\"$1\":\"$2\",\"rounds\":$(($# - 2)),\"median_gap_ms\":${sorted[($# - 2) / 2]},\"max_gap_ms\":${sorted[-1]}}"
}
