# The chart's values for the dev stack. dev-up adds the images and one file from providers/.
tenants:
  # Together below the 110 Pods that a kubelet takes.
  - namespace: team-a
    maxPods: 94
    defaultHarness: {pool: {warm: 3}}
    oidc: [{claim: groups, value: team-a, role: admin}, {claim: groups, value: auditors, role: viewer}]
  - namespace: team-b
    maxPods: 12
    oidc: [{claim: groups, value: team-b, role: admin}, {claim: groups, value: auditors, role: viewer}]
tenantDefaults:
  usageKeys: [project]
  allowedOrigins: ["http://localhost:*"]
  podLimits:
    # More than a node has, for the tests of scheduling.
    maxResources: {cpu: "4000"}
    runtimeClasses: [gvisor, sandboxed]
    tolerations: [example.com/*]
    labels: [example.com/*]
    annotations: [example.com/*]
auth:
  oidc:
    issuer: http://mock-model.uhp-mock.svc:8082/oidc
    console: {enabled: true, clientSecretRef: {name: mock-provider, key: key}}
bases:
  builtin:
    defaultModel: claude-sonnet-4-6
  claude-code:
    defaultModel: claude-sonnet-4-6
  codex:
    defaultModel: gpt-5.4
privateHosts: ["*.uhp-mock.svc"]
environments:
  pipIndex: http://mock-model.uhp-mock.svc:8082/simple
  npmRegistry: http://mock-model.uhp-mock.svc:8082/npm
  aptSources: ["deb [trusted=yes] http://mock-model.uhp-mock.svc:8082/apt ./"]
tasks:
  providerRetrySeconds: 2
api:
  keepAliveSeconds: 2
sessions:
  pod:
    # Tests keep many sessions open on one small node.
    resources:
      requests: {cpu: 10m, memory: 64Mi}
# dev-up applies them.
crds: {update: false}
persistence:
  storageClass: uhp-dev
  size: 10Gi
service:
  type: NodePort
  nodePort: 30080
