# GKE Standard. For Autopilot, add gke-autopilot.yaml. See docs/clusters/gke.md.
networkPolicy:
  allowDns: false
ingress:
  gkeBackendConfig: true
