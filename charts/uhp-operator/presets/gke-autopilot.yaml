# GKE Autopilot, on top of gke.yaml. See docs/clusters/gke.md.
#
# Autopilot gives a container 1 GiB of disk unless it asks for more, and a Pod 10 GiB at most. Where it
# does not allow bursting, it lowers each limit to its request.
sessions:
  pod:
    diskSize: 8Gi
    resources:
      requests: {cpu: 500m, memory: 2Gi, ephemeral-storage: 8Gi}
      limits: {cpu: "2", memory: 2Gi, ephemeral-storage: 8Gi}
tenantDefaults:
  podLimits:
    maxResources: {ephemeral-storage: 10Gi}
resources:
  requests: {cpu: 500m, memory: 1Gi}
