# No images are published. Build them with `make images REGISTRY=… PUSH=1`.
image:
  # Required, unless every image is named in full. It holds uhp-operator and uhp-<base>.
  registry: ""
  # Defaults to the chart's appVersion.
  tag: ""
  # The operator's image in full, in place of <registry>/uhp-operator:<tag>.
  operator: ""
  # For the operator's Pod. Session Pods have their own, under sessions.pod.
  pullPolicy: IfNotPresent
  pullSecrets: []

# The namespaces whose Harnesses and HarnessTasks the operator serves. They must exist.
#   - namespace: team-a
tenants: []

# Model providers, by name. Their keys stay in the operator and never enter a session Pod.
#   anthropic:
#     api: anthropic-messages    # or openai-responses, openai-chat, gemini
#     baseUrl: https://…         # optional; defaults to the vendor's
#     secretRef:                 # in the release's namespace; omit for a keyless server such as Ollama
#       name: anthropic
#       key: key
#     models: [claude-sonnet-4-6]
providers: {}

# What a Harness can name as its base. Each also takes `defaultModel`, and `image` in place of
# <registry>/uhp-<name>:<tag>.
bases:
  claude-code:
    enabled: true
    label: Claude Code
    adapter: claude-code
    command: [claude]
    # The provider APIs that the CLI speaks.
    apis: [anthropic-messages]
    env: {}
  codex:
    enabled: true
    label: Codex
    adapter: codex
    command: [codex]
    apis: [openai-responses]
    env: {}

events:
  # log: events travel through the Pod's log. direct: they stay out of it, and out of log shippers.
  transport: log

api:
  maxBodyBytes: 8388608
  # How long a stream stays silent before it carries a keep-alive comment.
  keepAliveSeconds: 15

tasks:
  timeoutSeconds: 3600
  # How long a task may make no progress.
  stallSeconds: 900
  maxOutputBytes: 33554432
  # For the HarnessTasks that the API created. Applied ones stay unless they ask for a TTL.
  ttlSecondsAfterFinished: 3600

sessions:
  # An idle session's Pod is deleted, and the session expires.
  idleSeconds: 3600
  # The longest wait for a Pod to start.
  startSeconds: 600
  # The longest wait for a Pod that fits no node, unless an autoscaler is adding one.
  unschedulableSeconds: 15
  # Also takes `runtimeClassName`.
  pod:
    # null leaves the UID to the cluster, as OpenShift needs.
    runAsUser: 10001
    # The limit of the emptyDir that holds the workspace and home.
    diskSize: 10Gi
    imagePullPolicy: IfNotPresent
    # [{name: …}], in the tenant's namespace.
    imagePullSecrets: []
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {cpu: "2", memory: 2Gi}
    nodeSelector: {}
    tolerations: []

# The volume of the ledger. The claim outlives `helm uninstall`.
persistence:
  size: 10Gi
  # Empty means the cluster's default class.
  storageClass: ""
  # A claim to use instead of making one.
  existingClaim: ""

# The Service of the UHP API, which speaks plain HTTP: put TLS in front of it. Also takes `nodePort`.
service:
  type: ClusterIP
  port: 8080
  annotations: {}

rbac:
  # Adds Harnesses and HarnessTasks to the built-in view, edit and admin roles.
  aggregateToDefaultRoles: true

# The rest is about the operator's own Pod.

# A level, or a filter such as "info,uhp_operator=debug".
logLevel: info
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}
# Set these to null on OpenShift.
podSecurityContext:
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# For example HTTPS_PROXY and NO_PROXY, or SSL_CERT_FILE and a volume with a private CA's bundle.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
