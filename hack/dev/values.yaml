# The chart's values for the dev stack. dev-up adds the images and one file from providers/.
tenants:
  # Together below the 110 Pods that a kubelet takes.
  - {namespace: team-a, maxPods: 94, defaultHarness: {pool: {warm: 3}}}
  - {namespace: team-b, maxPods: 12}
bases:
  claude-code:
    defaultModel: claude-sonnet-4-6
  codex:
    defaultModel: gpt-5.4
privateHosts: ["*.uhp-mock.svc"]
tasks:
  providerRetrySeconds: 2
api:
  keepAliveSeconds: 2
sessions:
  pod:
    # Tests keep many sessions open on one small node.
    resources:
      requests: {cpu: 10m, memory: 64Mi}
persistence:
  storageClass: uhp-dev
  size: 10Gi
service:
  type: NodePort
  nodePort: 30080
