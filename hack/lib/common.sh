# Paths and helpers for every script in hack/.
# shellcheck shell=bash disable=SC2034
set -euo pipefail
shopt -s inherit_errexit

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
UHP_CACHE=$(realpath -m "${UHP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/uhp-operator}")
TOOLS=$UHP_CACHE/tools
VENV=$TOOLS/python-$(cat "$ROOT"/{hack,tests/cluster}/requirements.txt | sha256sum | cut -c-16)
CHECKOUT_CACHE=$UHP_CACHE/checkouts/$(sha256sum <<<"$ROOT" | cut -c-16)
export UHP_CACHE CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$UHP_CACHE/target}
export PATH=$TOOLS/bin:$PATH:/usr/sbin:/sbin PYTHONDONTWRITEBYTECODE=1

CLUSTER_ID=${UHP_CLUSTER_ID:-0}
CLUSTER_NAME=uhp-dev$CLUSTER_ID
CLUSTER_DIR=$UHP_CACHE/clusters/$CLUSTER_ID
NODE_PORT=30080 # as in hack/dev/values.yaml
UHP_PORT=$((18080 + CLUSTER_ID))
# Whatever the caller's context is, nothing here can reach it.
export KUBECONFIG=$CLUSTER_DIR/kubeconfig KUBECACHEDIR=$CLUSTER_DIR/kubectl-cache
unset "${!HELM_KUBE@}"

source "$ROOT/hack/lib/portable.sh"
require() { local program; for program; do have "$program" || die "needs $program on PATH"; done; }
digest() { sha256sum | cut -c-16; }

# await WHAT COMMAND...: retries COMMAND until it succeeds.
await() {
  local what=$1 end=$((SECONDS + 120))
  shift
  until "$@" &>/dev/null; do
    ((SECONDS < end)) || die "timed out waiting for $what"
    sleep 0.2
  done
}

# quietly COMMAND...: shows COMMAND's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || { echo "$output" >&2; return 1; }
}

# exclusively NAME "$@": restarts the running script under a lock, since checkouts share the cache.
# flock keeps the descriptor to itself, so daemons started meanwhile do not hold the lock for good.
exclusively() {
  local lock=$UHP_CACHE/locks/$1
  [[ :${UHP_LOCKS:-}: != *:$1:* ]] || return 0
  mkdir -p "${lock%/*}"
  flock -n "$lock" true || say "Waiting for another run to release $lock"
  UHP_LOCKS=${UHP_LOCKS:-}:$1 exec flock --close "$lock" "$0" "${@:2}"
}

# apt_install PACKAGE...: installs those that are missing.
apt_install() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing Debian packages: ${missing[*]}"
  quietly apt-get update
  DEBIAN_FRONTEND=noninteractive quietly apt-get -o DPkg::Lock::Timeout=600 install -y --no-install-recommends "${missing[@]}"
}

# Prints the folder that holds the binaries of Cargo profile $1.
binaries_dir() { echo "$CARGO_TARGET_DIR/$(rustc --print host-tuple)/$([[ $1 == dev ]] && echo debug || echo "$1")"; }

# Builds the programs with Cargo profile $1. A dev build takes the features of the tests, to share their dependencies.
build_binaries() {
  local features=()
  [[ $1 != dev ]] || features=(--features tokio/test-util)
  "$ROOT/hack/cargo" build --locked --bins --profile "$1" "${features[@]}"
}

# Deploys a release build, and exports the path of hack/simulated_node. One build makes both, since an example alone
# would have Cargo compile most dependencies again, with other features.
deploy_with_simulator() {
  local profile=${PROFILE:-release}
  [[ ${UHP_SKIP_BUILD:-} == 1 ]] || "$ROOT/hack/cargo" build --locked --bins --example simulated-node --profile "$profile"
  PROFILE=$profile UHP_SKIP_BUILD=1 "$ROOT/hack/dev-up"
  UHP_SIMULATOR=$(binaries_dir "$profile")/examples/simulated-node
  export UHP_SIMULATOR
}
