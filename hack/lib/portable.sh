# The helpers that also run on macOS, with Bash 3.2 and POSIX tools.
# shellcheck shell=bash

say() { echo "==> $*" >&2; }
die() { echo "${0##*/}: $*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }

docker_answers() {
  have docker || return
  if have timeout; then timeout 10 docker info &>/dev/null; else docker info &>/dev/null; fi
}

# Prints the comment that opens the running script, and fails.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2; exit 2; }
