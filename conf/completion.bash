# shellcheck shell=bash
# Bash completion for regiondb. The package installs it; in a checkout, source this file.

_regiondb() {
  local word program=${1/#\~\//$HOME/}
  COMPREPLY=()
  while IFS= read -r word; do
    [[ $word != *[:/] ]] || compopt -o nospace 2>/dev/null
    printf -v word %q "$word"
    COMPREPLY+=("${word//\\,/,}")
  done < <("$program" --complete "${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null)
}
complete -F _regiondb regiondb
