# OpenShift, under its restricted-v2 constraints. See docs/clusters/openshift.md.
networkPolicy:
  allowDns: false
# OpenShift gives each namespace a range of ids.
podSecurityContext: {runAsUser: null, runAsGroup: null, fsGroup: null}
sessions:
  pod: {runAsUser: null}
ingress:
  className: openshift-default
  annotations:
    # Its router ends a call that is silent for 30 seconds.
    haproxy.router.openshift.io/timeout: 24h
