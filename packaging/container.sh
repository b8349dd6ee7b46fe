#!/usr/bin/env bash
# Usage: packaging/container.sh [OPTION OF start-regiondb.sh]...
# The container's main process: a local cluster, in the foreground until SIGTERM or Ctrl-C.
set -euo pipefail

waiting=
trap 'kill "$waiting" 2>/dev/null || exit' TERM INT
trap stop-regiondb.sh EXIT
# A published port reaches only a process that listens on every address.
start-regiondb.sh --set network.bind=0.0.0.0 --set network.advertise=127.0.0.1 \
  --set network.allow_insecure=true "$@"
sleep infinity &
waiting=$!
wait "$waiting" || true
