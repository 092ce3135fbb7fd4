# The backend of hack/cluster for machines with a Docker engine.
# shellcheck shell=bash

backend_prepare() { "$ROOT/hack/install-tools" kind; }

backend_running() { [[ $(docker inspect -f '{{.State.Running}}' "$CLUSTER_NAME-control-plane" 2>/dev/null) == true ]]; }

backend_start() {
  kind create cluster --name "$CLUSTER_NAME" --kubeconfig "$KUBECONFIG" --config - <<END
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
    extraPortMappings: [{containerPort: $NODE_PORT, hostPort: $UHP_PORT, listenAddress: 127.0.0.1}]
kubeadmConfigPatches:
  - |
    kind: KubeletConfiguration
$(sed 's/^/    /' "$ROOT/hack/dev/kubelet.yaml")
END
}

backend_stop() { kind delete cluster --name "$CLUSTER_NAME" --kubeconfig "$KUBECONFIG"; }

backend_exec() { docker exec -i "$CLUSTER_NAME-control-plane" "$@"; }

backend_host_address() { docker inspect -f '{{.NetworkSettings.Networks.kind.Gateway}}' "$CLUSTER_NAME-control-plane"; }

backend_add_node() { die "kind cannot add a node to a running cluster"; }

backend_remove_node() { backend_add_node; }
