# Takes the fields of an entry of the operator's `tenants`. Those that are left out follow its
# `capacity` and `tenantDefaults`.
tenant:
  # Required. It must exist.
  namespace: ""

# The operator's release, which is in this release's namespace.
operatorRelease: uhp-operator

# These mean the same as in the operator's chart, and are not taken from its release.
defaultHarness:
  enabled: true
  spec: {base: builtin}
networkPolicy:
  enabled: true
  # Session Pods need DNS only for the direct connections that extraEgress allows.
  allowDns: false
  dns:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
      podSelector: {matchLabels: {k8s-app: kube-dns}}
  extraEgress: []
auth:
  manageKeys: true
