# The objects of the dev stack that the chart does not make. Each function prints YAML documents.
# shellcheck shell=bash

# namespace NAME
namespace() {
  cat <<END
---
apiVersion: v1
kind: Namespace
metadata:
  name: $1
  labels: {pod-security.kubernetes.io/enforce: restricted}
END
}

# secret NAMESPACE NAME KEY VALUE [LABEL]
secret() {
  cat <<END
---
apiVersion: v1
kind: Secret
metadata:
  name: $2
  namespace: $1
  labels: {${5:-}}
data: {$3: $(printf %s "$4" | base64 -w0)}
END
}

# api_key NAMESPACE TOKEN
api_key() { secret "$1" dev-api-key sha256 "$(printf %s "$2" | sha256sum | cut -c-64)" 'uhp-operator.dev/use: api-key'; }

# ledger_volume PATH. It is a local volume because a hostPath one ignores fsGroup.
ledger_volume() {
  cat <<END
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: uhp-dev-ledger
spec:
  storageClassName: uhp-dev
  accessModes: [ReadWriteOnce]
  capacity: {storage: 10Gi}
  claimRef: {namespace: uhp-system, name: uhp-operator}
  local: {path: $1}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]
END
}

# harness NAMESPACE BASE
harness() {
  local pool=''
  [[ $1 != team-a || ! $2 =~ ^(claude-code|codex)$ ]] || pool=', pool: {warm: 3}'
  cat <<END
---
apiVersion: uhp-operator.dev/v1alpha1
kind: Harness
metadata:
  name: $2
  namespace: $1
  labels: {app.kubernetes.io/managed-by: dev-up}
spec: {base: $2$pool}
END
}

# runtime_class NAME HANDLER
runtime_class() {
  cat <<END
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: $1}
handler: $2
END
}
