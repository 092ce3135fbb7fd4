# The backend of hack/cluster that needs neither a container engine nor an image registry.
#
# The node has PID, mount, network, IPC, UTS and cgroup namespaces of its own, so ending its init
# process ends everything. Its only link is a veth pair to the host, with no default route. That
# keeps tests tidy but is no security boundary. hack/network_policy enforces NetworkPolicy.
# shellcheck shell=bash

source "$ROOT/hack/lib/native-settings.sh"
source "$ROOT/hack/lib/native-configure.sh"

# Kubernetes 1.35 and later refuse cgroup v1 by default.
CONDA_PACKAGES=(kubernetes-server=1.34 coredns)
DEBIAN_PACKAGES=(containerd runc runsc containernetworking-plugins catatonit etcd-server)
NODE_TOOLS=$TOOLS/node-$(digest <<<"${CONDA_PACKAGES[*]} ${DEBIAN_PACKAGES[*]}")

check_requirements() {
  local unmet=()
  ((EUID == 0)) || unmet+=("root")
  grep -qsx VERSION_CODENAME=bookworm /etc/os-release || unmet+=("Debian 12")
  [[ -d /sys/fs/cgroup/memory ]] || unmet+=("cgroup v1")
  have micromamba || unmet+=("micromamba")
  ((${#unmet[@]} == 0)) || die "no Docker engine answers, so kind cannot run. Start one, or provide what the" \
    "cluster without Docker needs: root, Debian 12, cgroup v1 and micromamba. Missing: $(IFS=, && echo "${unmet[*]}")"
  # The node mounts over these.
  [[ ! $UHP_CACHE/ =~ [[:space:]]|^/(run|var/lib|var/log)/ ]] ||
    die "UHP_CACHE must not contain spaces or lie under /run, /var/lib or /var/log"
}

pack_pause_image() (
  cd "$NODE_TOOLS/tmp" || exit
  cp -L ../bin/catatonit pause
  tar -cf layer.tar pause
  printf '{"architecture":"%s","os":"linux","config":%s,"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "$(dpkg --print-architecture)" '{"User":"65535:65535","Entrypoint":["/pause","-P"]}' \
    "$(sha256sum layer.tar | cut -c-64)" >config.json
  echo '[{"Config":"config.json","RepoTags":["localhost/pause:1"],"Layers":["layer.tar"]}]' >manifest.json
  tar -cf ../pause.tar manifest.json config.json layer.tar
)

backend_prepare() {
  local package
  check_requirements
  apt_install iproute2 iptables jq libseccomp2 openssl procps python3 socat
  [[ ! -e $NODE_TOOLS/.complete ]] || return 0
  say "Installing Kubernetes and containerd"
  rm -rf "$NODE_TOOLS"
  mkdir -p "$NODE_TOOLS"/{bin,deb,tmp}
  # Packages with daemons are only unpacked, so that no system service is registered or started.
  quietly apt-get update
  (cd "$NODE_TOOLS/tmp" && quietly apt-get -o APT::Sandbox::User=root download "${DEBIAN_PACKAGES[@]}")
  for package in "$NODE_TOOLS"/tmp/*.deb; do dpkg-deb -x "$package" "$NODE_TOOLS/deb"; done
  quietly micromamba create -y --root-prefix "$UHP_CACHE/mamba" -p "$NODE_TOOLS/conda" \
    --override-channels -c conda-forge "${CONDA_PACKAGES[@]}"
  ln -s "$NODE_TOOLS"/conda/bin/{kube*,coredns} "$NODE_TOOLS"/deb/usr/sbin/runc \
    "$NODE_TOOLS"/deb/usr/bin/{containerd,containerd-shim-runc-v2,ctr,catatonit,etcd,runsc} "$NODE_TOOLS/bin/"
  pack_pause_image
  rm -r "$NODE_TOOLS/tmp"
  touch "$NODE_TOOLS/.complete"
}

# Prints the host PID of the node's init. The start time guards against a reused PID.
node_pid() {
  local pid started
  { read -r pid started <"$CLUSTER_DIR/init.pid"; } 2>/dev/null &&
    [[ $(awk '$3 != "Z" {print $22}' "/proc/$pid/stat" 2>/dev/null) == "$started" ]] && echo "$pid"
}

backend_running() { node_pid >/dev/null; }

backend_exec() {
  local pid
  pid=$(node_pid) || return
  PATH=$NODE_TOOLS/bin:$PATH nsenter -t "$pid" --mount --pid --net --uts --ipc -- "$@"
}

backend_host_address() { echo "$HOST_IP"; }

backend_add_node() {
  local folder=$CLUSTER_DIR/second images
  mkdir -p "$folder"/{cni,log,var/lib,var/log}
  mapfile -t images < <(backend_exec ctr -n k8s.io images list -q | grep -E '^localhost/(pause|uhp-builtin):')
  backend_exec ctr -n k8s.io images export "$folder/images.tar" "${images[@]}"
  backend_exec env -i -C "$folder" PATH="$NODE_TOOLS/bin:/usr/bin:/bin" HOME="$CLUSTER_DIR" UHP_CACHE="$UHP_CACHE" \
    UHP_CLUSTER_ID="$CLUSTER_ID" setsid -f "$ROOT/hack/dev/second-node" boot </dev/null &>"$folder/log/init.log"
  await "the second node" kubectl wait node/second --for condition=Ready --timeout 1s
}

backend_remove_node() {
  backend_exec sh -c 'ip netns pids second | xargs -r kill -KILL; ip link del second; ip netns del second'
  quietly kubectl delete node second --ignore-not-found
  await "the second node's files to go" rm -rf --one-file-system "$CLUSTER_DIR/second"
}

addresses_free() {
  [[ ! $(ip route show root "$NET.0.0/16") && ! $(ss -Htln "sport = $API_PORT or sport = $UHP_PORT") ]]
}

backend_start() {
  addresses_free || die "$NET.0.0/16, port $API_PORT or port $UHP_PORT is in use: set UHP_CLUSTER_ID to another digit"
  (
    cd "$CLUSTER_DIR" || exit
    mkdir -p log cni plugins var/lib var/log
    configure_node
    # A bare environment keeps proxy settings and credentials out of the node.
    env -i PATH="$NODE_TOOLS/bin:/usr/bin:/bin" HOME="$CLUSTER_DIR" UHP_CACHE="$UHP_CACHE" UHP_CLUSTER_ID="$CLUSTER_ID" \
      setsid -f "$ROOT/hack/dev/native-node" boot </dev/null &>log/init.log
  )
  await containerd test -s "$CLUSTER_DIR/log/containerd.log"
  await "the pause image" import "$NODE_TOOLS/pause.tar"
}

remove_cgroup() { [[ ! -d $1 ]] || find "$1" -depth -type d -delete; }

backend_stop() {
  local pid group
  if pid=$(node_pid); then kill -KILL "$pid"; fi # takes every container and mount with it
  if [[ -e $CLUSTER_DIR/cgroups ]]; then
    while read -r group; do await "$group to empty" remove_cgroup "$group"; done <"$CLUSTER_DIR/cgroups"
  fi
  # The kernel would remove the link too, but only some time later.
  if [[ $pid ]]; then ip link del "$CLUSTER_NAME" 2>/dev/null || true; fi
}
