# No images are published. Build them with `make images REGISTRY=… PUSH=1`.
image:
  # Required, unless every image is named in full. It holds uhp-operator and uhp-<base>.
  registry: ""
  # The tag of all images. Defaults to the chart's appVersion.
  tag: ""
  # The operator's image in full, in place of <registry>/uhp-operator:<tag>.
  operator: ""
  # For the operator's Pod. Session Pods have their own, under sessions.pod.
  pullPolicy: IfNotPresent
  pullSecrets: []

# The namespaces whose harnesses, tasks, batches and triggers the operator serves. They must exist. A change
# to this list, to `capacity` or to `tenantDefaults` applies without a restart. A tenant can also be
# a release of the chart uhp-tenant.
#   - namespace: team-a
#     maxPods: 200               # or any other field of `capacity` and `tenantDefaults`
#     access: {admin: [{kind: Group, name: team-a}]}   # RBAC subjects by role, for kubectl and the API
#     apiAccess: {runner: [{kind: ServiceAccount, name: shop, namespace: shop}]}   # for the API alone
#     oidc: [{claim: groups, value: team-a, role: admin}]
#     apiKeys: [{name: ci, sha256: …, role: runner, expires: "2027-06-30"}]
#     defaultHarness: {pool: {warm: 2}}   # merged over defaultHarness.spec
#     suspend: true              # takes no new tasks; with cancelOnSuspend, ends the others too
tenants: []

# For each tenant.
capacity:
  # Session Pods and warm Pods together. Warm and idle ones yield to a task that needs one.
  maxPods: 100
  # How many more tasks may wait for a Pod. Beyond that the API answers 503. Applied tasks take half at most.
  maxQueuedTasks: 200
  # Beyond that the API answers 429, and applied tasks wait. 0 means no limit.
  tasksPerMinute: 0
  # The bytes of sessions, responses, files, environments and memories. Beyond that new tasks and writes get 429,
  # and applied tasks wait. 0 means no limit.
  maxStorageBytes: 0

# For each tenant. In the lists, * stands for anything.
tenantDefaults:
  models: ["*"]
  # The hosts that its egress, repositories, MCP servers, APIs and own providers may name.
  allowedHosts: ["*"]
  # Such as {task: {tokens: 5000000}, month: {usd: 500}}. Also takes `day`, and `user: {day, month}`.
  budget: {}
  # The keys of requests' metadata by which usage is also counted, such as [project].
  usageKeys: []
  # The origins from which a browser may use its user tokens, such as ["https://shop.example.com"].
  allowedOrigins: []
  # What a Harness may ask for in spec.pod.
  podLimits:
    images: ["*"]
    # A resource that is not listed is refused.
    maxResources: {cpu: "8", memory: 16Gi, ephemeral-storage: 50Gi}
    runtimeClasses: []
    priorityClasses: []
    # These four list keys.
    nodeSelectors: ["*"]
    tolerations: []
    labels: []
    annotations: []

# API keys always work.
auth:
  # Accepts ServiceAccount tokens that were issued for this audience.
  serviceAccounts: {enabled: true, audience: uhp-operator}
  # Accepts this issuer's tokens. Tenants map their claims to roles.
  oidc:
    issuer: ""
    audience: uhp-operator
    usernameClaim: sub
    # Signing in to the console, as the client that `audience` names. A client that has a secret needs clientSecretRef: {name, key}.
    console: {enabled: false, scopes: [openid, profile, email]}
  # Lets a tenant's admins make and revoke keys through the API. For that, the operator may create and delete Secrets there.
  manageKeys: true

# Model providers, by name. Their keys stay in the operator and never enter a session Pod.
#   anthropic:
#     api: anthropic-messages    # or openai-responses, openai-chat, gemini
#     baseUrl: https://…         # optional; defaults to the vendor's
#     secretRef:                 # in the release's namespace; omit for a keyless server such as Ollama
#       name: anthropic
#       key: key
#     models: [claude-sonnet-4-6]
# Also takes `cloud`, `modelIds`, `betas` and `allow`: see docs/providers.md.
providers: {}

# By model id. The operator knows the limits and prices of well-known models, and these override them.
# Prices are US dollars for a million tokens. See docs/models.md.
#   my-model:
#     contextTokens: 131072
#     maxOutputTokens: 16384
#     price: {input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75}
#     fallbacks: [bedrock]
models: {}

# The service behind the built-in engine's websearch and codesearch, which are not offered without one.
#   kind: searxng                # or exa
#   url: http://searxng.search.svc:8080
#   secretRef: {name: …, key: …}  # optional, in the release's namespace
search: {}

# A Harness in each tenant, named after its base, for the tasks that name none. It is made once
# there is a provider. A harness that a tenant marks as its default takes precedence. On base
# builtin it compresses at 70% of its model's context, unless `engine` sets a threshold of its own.
defaultHarness:
  enabled: true
  spec: {base: builtin}

# Hosts with private addresses that a harness's egress and URLs may name, such as
# "*.corp.example" or "10.0.0.5". A tenant's own Services need no entry.
privateHosts: []
# Ranges that look public and are yours, such as "203.0.113.0/24". They count as private.
# The operator learns the cluster's own.
privateRanges: []

# Lets session Pods reach only the broker and DNS, and only the operator reach them.
networkPolicy:
  enabled: true
  # Session Pods need DNS only for the direct connections that extraEgress allows.
  allowDns: true
  # The peers that they may reach on port 53.
  dns:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
      podSelector: {matchLabels: {k8s-app: kube-dns}}
  # More egress rules.
  extraEgress: []

# An http:// proxy for all that the operator reaches outside the cluster, on its own or for a Pod.
proxy: {url: "", noProxy: ".svc,.cluster.local,localhost,127.0.0.1"}
# Certificates in PEM that the operator and session Pods trust besides the usual ones.
trustedCA: ""

# What a Harness can name as its base. The chart's bases/ folder has a launch profile for each of
# these, and any of a profile's fields can be set here, as can `defaultModel`, and `image` in place
# of <registry>/uhp-<name>:<tag>. An entry of another name adds an ACP agent of your own.
bases:
  builtin: {enabled: true}
  claude-code: {enabled: true}
  cline: {enabled: false}
  codex: {enabled: true}
  copilot-cli: {enabled: false}
  deep-agents: {enabled: false}
  deepseek-harness: {enabled: false}
  fast-agent: {enabled: false}
  gemini-cli: {enabled: false}
  goose: {enabled: false}
  grok-build: {enabled: false}
  hermes: {enabled: false}
  kilo-code: {enabled: false}
  kimi-code: {enabled: false}
  mistral-vibe: {enabled: false}
  oh-my-pi: {enabled: false}
  opencode: {enabled: false}
  pi: {enabled: false}
  qwen-code: {enabled: false}

events:
  # log: agents' output travels through the Pod's log, where log shippers see it. direct: it stays out of that.
  transport: log

api:
  # Where clients reach the server. Download links start with it.
  # Defaults to the Ingress's, the HTTPRoute's or the Service's address.
  publicUrl: ""
  # The largest JSON body, with its inline files. 8 MiB.
  maxBodyBytes: 8388608
  # The largest upload to POST /v1/files. 1 GiB.
  maxUploadBytes: 1073741824
  # How long a stream stays silent before it carries a keep-alive comment.
  keepAliveSeconds: 15

tasks:
  # How long a task may run, unless it or its harness says otherwise.
  timeoutSeconds: 3600
  # How long agent and model may both be silent, unless the harness says otherwise.
  stallSeconds: 900
  # How long a provider that answers 429 or 5xx is tried before the task fails.
  providerRetrySeconds: 90
  # The most output that a task may produce, framing included. 32 MiB.
  maxOutputBytes: 33554432
  # How long the HarnessTask of an API request stays after it ends. Applied ones stay unless they ask for a TTL.
  ttlSecondsAfterFinished: 3600

sessions:
  # After this long without a task, a session gives up its Pod. Its next task restores it in a new one.
  idleSeconds: 900
  # The limits of a session's workspace and home folder together. 5 GiB.
  maxBytes: 5368709120
  maxFiles: 500000
  # The limit of all of a session's checkpoints together, as they are stored. 20 GiB.
  maxHistoryBytes: 21474836480
  # The longest wait for a Pod to start.
  startSeconds: 600
  # The longest wait for a node that no autoscaler has announced. Lower it on a cluster that never grows.
  unschedulableSeconds: 600
  # For every session Pod. Also takes `runtimeClassName`, `labels` and `annotations`. The last two
  # replace a harness's of the same key, and those that keep service meshes out.
  pod:
    # null leaves the UID to the cluster, as OpenShift needs.
    runAsUser: 10001
    # The time that an evicted Pod has for saving its session.
    terminationGracePeriodSeconds: 60
    # The limit of each of the Pod's emptyDirs, such as /session and /tmp. Keep it above maxBytes.
    diskSize: 10Gi
    imagePullPolicy: IfNotPresent
    # [{name: …}], which must exist in each tenant's namespace.
    imagePullSecrets: []
    # Defaults that a harness can replace, within its tenant's podLimits.
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {cpu: "2", memory: 2Gi}
    # Where session Pods run.
    nodeSelector: {}
    tolerations: []

# Where builds of environments get their packages. A build may reach these hosts besides its harness's egress.
# An empty value leaves the image's own setting, whose host the harness's egress must then list.
environments:
  # Such as https://packages.example.com/simple. The package check needs these two.
  pipIndex: ""
  npmRegistry: ""
  # Lines of a sources.list.
  aptSources: []
  # More hosts, such as the one from which an index's files come.
  extraHosts: []
  # What clients are told that builds have. The default describes the bases' images.
  runtimes: {python: ["3.11"], node: ["22"], os: {name: Debian, version: "12"}, apt: true}

retention:
  # A session is deleted, with its history and files, this long after its last task. 90 days. 0 means never.
  sessionSeconds: 7776000
  # For uploads, from when they were made. 7 days. Sessions keep the files that they were given.
  uploadSeconds: 604800
  # For a task with `store: false`, so that its files can still be downloaded.
  unstoredSeconds: 300

# More than one needs both `postgres` and `blobs`.
replicas: 1

# Keeps the ledger in PostgreSQL, in place of SQLite on the volume.
postgres:
  # {name: …, key: …}, in the release's namespace. Its value is a postgres:// URL.
  secretRef: {}

# Keeps checkpoints and uploads in a bucket, in place of a folder on the volume.
blobs:
  # s3://bucket/prefix, gs://bucket/prefix or az://container/prefix.
  url: ""
  # Its keys become variables, such as AWS_REGION or AWS_ACCESS_KEY_ID. A workload identity needs none.
  secretName: ""

# The volume, for whichever of the two is not elsewhere. The claim outlives `helm uninstall`.
persistence:
  size: 50Gi
  # Empty means the cluster's default class.
  storageClass: ""
  # A claim to use instead of making one.
  existingClaim: ""

# Serves the API over TLS, from a kubernetes.io/tls Secret whose renewals apply at once.
tls:
  secretName: ""
  # Keeps serving it without TLS too.
  keepPlain: false

# The Service of the UHP API. Also takes `nodePort`, for `port`.
service:
  type: ClusterIP
  port: 8080
  tlsPort: 443
  annotations: {}

# Either exposes the API, without buffering or cutting its streams. GKE's own Ingress needs gkeBackendConfig for that.
ingress: {enabled: false, className: "", host: "", tlsSecretName: "", annotations: {}, gkeBackendConfig: false}
httpRoute: {enabled: false, host: "", parentRefs: []}

rbac:
  # Adds the operator's four kinds to the built-in view, edit and admin roles.
  aggregateToDefaultRoles: true
  # Lets the operator read Nodes and ServiceCIDRs, to learn the cluster's addresses. Unless it is set,
  # it follows auth.serviceAccounts.enabled, which needs a ClusterRole too.
  readClusterRanges: null

crds:
  # A hook updates them before each upgrade. Whoever runs Helm must be able to create a ClusterRole for them.
  update: true

# The operator serves Prometheus metrics on port 9090. The first two need the Prometheus Operator.
monitoring:
  serviceMonitor: {enabled: false, interval: 30s, labels: {}}
  # Each alert links to its section of runbookUrl, which is wherever you publish that page.
  rules: {enabled: false, labels: {}, runbookUrl: docs/monitoring.md}
  # A ConfigMap for Grafana's sidecar.
  dashboard: {enabled: false, labels: {grafana_dashboard: "1"}}

tracing:
  # An OpenTelemetry collector's OTLP/HTTP address, such as http://collector.monitoring.svc:4318.
  endpoint: ""
  # The share to keep of the traces that begin here. A caller's traceparent decides for its own.
  sampleRatio: 1

# The rest is about the operator's own Pod.

# A level, or a filter such as "info,uhp_operator=debug". An unknown level means info. Logs are JSON.
logLevel: info
# How long a replica that is told to stop goes on with its streams and model calls. With a volume it
# is at most 5, since the next Pod has to wait.
drainSeconds: 60
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}
# Set these to null on OpenShift.
podSecurityContext:
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
podAnnotations: {}
# For a workload identity.
podLabels: {}
serviceAccount: {annotations: {}}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Several replicas are spread over nodes and zones, unless this says otherwise.
topologySpreadConstraints: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
