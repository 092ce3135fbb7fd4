# Writes the keys and configuration files of the native cluster into the current folder.
# shellcheck shell=bash

# cert NAME SUBJECT [OPENSSL_ARGS...]: write NAME.crt and NAME.key.
cert() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 \
    -keyout "$1.key" -out "$1.crt" -subj "$2" "${@:3}" 2>>log/openssl.log
}

# print_kubeconfig CERT_NAME
print_kubeconfig() {
  cat <<END
apiVersion: v1
kind: Config
current-context: $CLUSTER_NAME
contexts: [{name: $CLUSTER_NAME, context: {cluster: $CLUSTER_NAME, user: $1}}]
clusters: [{name: $CLUSTER_NAME, cluster: {server: "https://127.0.0.1:$API_PORT", certificate-authority-data: $(base64 -w0 ca.crt)}}]
users: [{name: $1, user: {client-certificate-data: $(base64 -w0 "$1.crt"), client-key-data: $(base64 -w0 "$1.key")}}]
END
}

configure_node() {
  local leaf=(-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE)
  cert ca "/CN=$CLUSTER_NAME-ca" -addext keyUsage=keyCertSign,digitalSignature
  cert admin /O=system:masters/CN=admin "${leaf[@]}"
  cert node "/O=system:nodes/CN=system:node:$CLUSTER_NAME" "${leaf[@]}" -addext "subjectAltName=IP:$NODE_IP"
  cert api /CN=kube-apiserver "${leaf[@]}" -addext \
    "subjectAltName=IP:127.0.0.1,IP:$NODE_IP,IP:$API_IP,DNS:kubernetes,DNS:kubernetes.default,DNS:kubernetes.default.svc,DNS:kubernetes.default.svc.cluster.local"
  openssl genrsa -out sa.key 2048
  print_kubeconfig admin >kubeconfig
  print_kubeconfig node >node.conf
  echo "nameserver $NODE_IP" >resolv.conf

  cat >containerd.toml <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"] # it would create /opt/containerd
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/pause:1"
  restrict_oom_score_adj = true # lowering it takes CAP_SYS_RESOURCE, which root may lack
  cni = { bin_dir = "$CLUSTER_DIR/plugins", conf_dir = "$CLUSTER_DIR/cni" }
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes]
  runc = { runtime_type = "io.containerd.runc.v2" }
  runsc = { runtime_type = "io.containerd.runc.v2", options = { BinaryName = "$ROOT/hack/dev/runsc-runtime" } }
END
  ln -s "$NODE_TOOLS"/deb/usr/lib/cni/* plugins/
  ln -s "$ROOT/hack/network_policy/cni-plugin" plugins/network-policy
  cat >cni/pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0",
  "isDefaultGateway": true, "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "$PODS"}},
  {"type": "network-policy", "folder": "$CLUSTER_DIR"}]}
END
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: $CLUSTER_DIR/ca.crt}}
tlsCertFile: $CLUSTER_DIR/node.crt
tlsPrivateKeyFile: $CLUSTER_DIR/node.key
clusterDNS: [$NODE_IP]
clusterDomain: cluster.local
resolvConf: $CLUSTER_DIR/resolv.conf
volumePluginDir: /var/lib/kubelet/volume-plugins
failSwapOn: false
oomScoreAdj: 0
protectKernelDefaults: true # fail rather than write a host-wide sysctl
imageGCHighThresholdPercent: 100 # a collected image could not be pulled again
evictionHard: {memory.available: 100Mi, nodefs.available: 100Mi}
$(<"$ROOT/hack/dev/kubelet.yaml")
END
  cat >Corefile <<END
.:53 {
  bind $NODE_IP
  kubernetes cluster.local in-addr.arpa {
    kubeconfig $CLUSTER_DIR/kubeconfig $CLUSTER_NAME
  }
}
END
}
