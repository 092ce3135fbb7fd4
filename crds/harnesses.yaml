# Generated from src/crd by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: harnesses.uhp-operator.dev
spec:
  group: uhp-operator.dev
  names:
    categories:
    - uhp
    kind: Harness
    plural: harnesses
    shortNames:
    - uhph
    singular: harness
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.base
      name: Base
      type: string
    - jsonPath: .status.model
      name: Model
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.pool.warm
      name: Warm
      type: integer
    - jsonPath: .status.id
      name: ID
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.warning
      name: Warning
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A configured agent, which HarnessTasks and UHP clients give work to.
        properties:
          spec:
            description: >-
              What the agent is and how it runs. An edit applies from each session's next
              turn. One to `env`, `environment`, `mounts` or `pod` moves the session to a new Pod.
            properties:
              base:
                description: >-
                  The agent program, one of the bases that the platform installed, such as
                  `builtin`, `claude-code` or `codex`. Immutable.
                maxLength: 63
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: base is immutable; create another Harness instead
                  rule: self == oldSelf
              budget:
                description: Limits on the tokens and the cost of its tasks. The tenant's apply as well.
                nullable: true
                properties:
                  day:
                    description: >-
                      For all tasks of a UTC day. Once it is spent, running tasks end as Incomplete
                      and new ones are refused.
                    nullable: true
                    properties:
                      tokens:
                        description: Input and output tokens together, cached ones included.
                        format: int64
                        minimum: 0.0
                        nullable: true
                        type: integer
                      usd:
                        description: US dollars, at the platform's prices. A model without a price is then refused.
                        format: double
                        minimum: 0.0
                        nullable: true
                        type: number
                    type: object
                  month:
                    description: The same for a calendar month.
                    nullable: true
                    properties:
                      tokens:
                        description: Input and output tokens together, cached ones included.
                        format: int64
                        minimum: 0.0
                        nullable: true
                        type: integer
                      usd:
                        description: US dollars, at the platform's prices. A model without a price is then refused.
                        format: double
                        minimum: 0.0
                        nullable: true
                        type: number
                    type: object
                  task:
                    description: >-
                      For each task. One that reaches it gets no further model call, and ends as
                      Incomplete.
                    nullable: true
                    properties:
                      tokens:
                        description: Input and output tokens together, cached ones included.
                        format: int64
                        minimum: 0.0
                        nullable: true
                        type: integer
                      usd:
                        description: US dollars, at the platform's prices. A model without a price is then refused.
                        format: double
                        minimum: 0.0
                        nullable: true
                        type: number
                    type: object
                  user:
                    description: For each end user. A task that has no user is not bound by it.
                    nullable: true
                    properties:
                      day:
                        description: For one user's tasks of a UTC day.
                        nullable: true
                        properties:
                          tokens:
                            description: Input and output tokens together, cached ones included.
                            format: int64
                            minimum: 0.0
                            nullable: true
                            type: integer
                          usd:
                            description: US dollars, at the platform's prices. A model without a price is then refused.
                            format: double
                            minimum: 0.0
                            nullable: true
                            type: number
                        type: object
                      month:
                        description: The same for a calendar month.
                        nullable: true
                        properties:
                          tokens:
                            description: Input and output tokens together, cached ones included.
                            format: int64
                            minimum: 0.0
                            nullable: true
                            type: integer
                          usd:
                            description: US dollars, at the platform's prices. A model without a price is then refused.
                            format: double
                            minimum: 0.0
                            nullable: true
                            type: number
                        type: object
                    type: object
                type: object
              cancelOnSuspend:
                description: While it is suspended, cancels the tasks that were accepted too.
                nullable: true
                type: boolean
              check:
                description: >-
                  Judges the work of each task that has no check of its own, before anything is
                  pushed.
                nullable: true
                properties:
                  command:
                    description: >-
                      A script for `sh`, which runs in the workspace once the agent has finished, and
                      passes with exit code 0. It has as long as the task has. A failure fails the
                      task only with `git.requireCheck`.
                    maxLength: 65536
                    type: string
                    x-kubernetes-validations:
                    - message: command must not be blank
                      rule: self.trim() != ''
                  files:
                    description: >-
                      Files that are in the workspace only while the command runs, so that the agent
                      can neither read nor alter them. Together they can have 4 MiB.
                    items:
                      properties:
                        configMap:
                          description: >-
                            A ConfigMap in this namespace, in place of `content`. It is read when the task
                            is accepted.
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                          type: string
                        content:
                          description: The file's text.
                          maxLength: 262144
                          nullable: true
                          type: string
                        key:
                          description: The one key to take. Without it, every key becomes a file.
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          type: string
                        path:
                          description: >-
                            Where in the workspace to put the file, or for a whole ConfigMap the folder.
                            Defaults to the keys' own names.
                          maxLength: 255
                          minLength: 1
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: path must stay inside the workspace
                            rule: "!self.startsWith('/') && !('/' + self + '/').contains('/../')"
                      type: object
                      x-kubernetes-validations:
                      - message: set either content or configMap
                        rule: has(self.content) != has(self.configMap)
                      - message: content needs path, and takes no key
                        rule: "!has(self.content) || (has(self.path) && !has(self.key))"
                    maxItems: 32
                    type: array
                  retries:
                    description: >-
                      How often the output of a failed check goes back to the agent, for another try
                      within the task's time, steps and budget. Default 0.
                    format: uint32
                    maximum: 10.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                required:
                - command
                type: object
              defaultModel:
                description: >-
                  The model of tasks that name none. Defaults to the first of `models`, and then
                  to the base's default.
                maxLength: 256
                minLength: 1
                nullable: true
                type: string
              disabledTools:
                description: Tools to withhold, named as in `tools`, over which this wins.
                items:
                  type: string
                maxItems: 256
                type: array
              displayName:
                description: The name that UHP clients see. Defaults to the resource's name.
                maxLength: 256
                minLength: 1
                nullable: true
                type: string
              egress:
                description: >-
                  The hosts that the agent and its commands may reach, through the broker's
                  proxy. By default there are none.
                nullable: true
                properties:
                  hosts:
                    description: >-
                      Each is a host such as `git.example.com`, a domain such as `*.example.com`, or
                      `*`. It opens ports 80 and 443, unless it ends in `:port`.
                    items:
                      maxLength: 260
                      pattern: ^(\*|(\*\.)?[a-z0-9]([a-z0-9._-]*[a-z0-9])?)(:[0-9]{1,5})?$
                      type: string
                    maxItems: 256
                    type: array
                type: object
              engine:
                description: The settings of base builtin.
                nullable: true
                properties:
                  apiRetries:
                    description: Attempts in all for an idempotent `call_api` and for `webfetch`. Default 3.
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  apiServers:
                    description: HTTP APIs that the model may call, each described by an OpenAPI document.
                    items:
                      description: An HTTP API with an OpenAPI 2 or 3 document.
                      properties:
                        allowedTools:
                          description: "The operations to offer, by `operationId`. Default: all."
                          items:
                            type: string
                          type: array
                        apiBaseUrl:
                          description: "What operations' paths are appended to. Default: the origin of `docUrl`, with the document's base path."
                          nullable: true
                          type: string
                        authSecretRef:
                          description: A bearer token for the API, which never enters the Pod.
                          nullable: true
                          properties:
                            key:
                              description: The key whose value is sent as a bearer token.
                              type: string
                            name:
                              description: The Secret's name.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        disallowedTools:
                          description: Operations to withhold.
                          items:
                            type: string
                          type: array
                        docUrl:
                          description: Where the document is, as JSON or YAML.
                          type: string
                        enabled:
                          description: Default true.
                          nullable: true
                          type: boolean
                        headers:
                          additionalProperties:
                            type: string
                          description: Sent with every request, in place of any that the model sets.
                          type: object
                        name:
                          description: Letters, digits, `_` and `-`.
                          type: string
                        timeout:
                          description: Seconds for one request. Default 30.
                          format: uint32
                          minimum: 0.0
                          nullable: true
                          type: integer
                      required:
                      - docUrl
                      - name
                      type: object
                    type: array
                  autoRethink:
                    description: >-
                      Near `maxTurns`, asks the model to reassess its approach and extends the limit.
                      Default true.
                    nullable: true
                    type: boolean
                  bashAsyncEnabled:
                    description: Offers `bash_start`, `bash_wait`, `bash_stdin` and `bash_stop`. Default false.
                    nullable: true
                    type: boolean
                  cacheControl:
                    description: >-
                      The provider's prompt caching. It is on by default in a Pod, and off by default
                      in the library.
                    nullable: true
                    properties:
                      promptCacheKey:
                        description: For OpenAI's APIs, which route requests with the same key to the same cache.
                        nullable: true
                        type: string
                      ttl:
                        description: "For Anthropic's API: `5m` or `1h`. Default `5m`."
                        nullable: true
                        type: string
                      type:
                        description: "`ephemeral`, or `none` to turn caching off. Default `ephemeral`."
                        nullable: true
                        type: string
                    type: object
                  compressionMaxMessages:
                    description: >-
                      Older tool traffic is summarised once a run has more messages. Default 40, at
                      least 10.
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  compressionMaxTokens:
                    description: Older tool traffic is summarised once a request has more tokens. Default 60000.
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  compressionModel:
                    description: "The model that writes summaries. Default: the one that the agent runs on."
                    nullable: true
                    type: string
                  compressionRatio:
                    description: "In place of `compressionMaxTokens`: a share of the context length, above 0 and at most 1."
                    format: double
                    nullable: true
                    type: number
                  contextLength:
                    description: "The model's context length in tokens, for `compressionRatio`. Default: in a Pod the model's own if that is known, and otherwise 128000."
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  extensions:
                    description: Commands and webhooks that are called at points of a run, in this order.
                    items:
                      description: >-
                        A command or a webhook. It gets an event as JSON, and may answer with JSON that
                        amends the run.
                      properties:
                        authSecretRef:
                          description: A bearer token for `url`, which never enters the Pod.
                          nullable: true
                          properties:
                            key:
                              description: The key whose value is sent as a bearer token.
                              type: string
                            name:
                              description: The Secret's name.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        command:
                          description: A program and its arguments. The event is its stdin, and its stdout the answer.
                          items:
                            type: string
                          type: array
                        name:
                          description: Letters, digits, `_` and `-`.
                          type: string
                        points:
                          description: Where it is called.
                          items:
                            description: A point in a run at which interceptors are called.
                            enum:
                            - agentStart
                            - agentEnd
                            - reasoningStart
                            - reasoningRetry
                            - reasoningEnd
                            - thought
                            - plan
                            - batchStart
                            - batchEnd
                            - toolCallStart
                            - toolCallEnd
                            type: string
                          type: array
                        timeout:
                          description: Seconds for one call. Default 30.
                          format: uint32
                          minimum: 0.0
                          nullable: true
                          type: integer
                        url:
                          description: "In place of `command`: where the event is posted."
                          nullable: true
                          type: string
                      required:
                      - name
                      - points
                      type: object
                    type: array
                  hardMaxTurns:
                    description: The limit that `autoRethink` never goes past. Default 500.
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  harnessHome:
                    description: |-
                      The folder for the engine's own state: relative to the workspace, or starting with `~/`.
                      In a Pod the default is `~/.uhp/engine`.
                    nullable: true
                    type: string
                  lspServers:
                    description: Language servers for the tool `lsp`.
                    items:
                      description: >-
                        A language server, which starts when a file with one of its extensions is first
                        looked at.
                      properties:
                        command:
                          description: The program and its arguments. It must speak LSP on stdio.
                          items:
                            type: string
                          type: array
                        enabled:
                          description: Default true.
                          nullable: true
                          type: boolean
                        env:
                          additionalProperties:
                            type: string
                          description: More environment variables.
                          type: object
                        extensions:
                          description: File extensions, such as `.py`.
                          items:
                            type: string
                          type: array
                        initialization:
                          description: Its `initializationOptions`, as JSON text.
                          nullable: true
                          type: string
                        name:
                          description: Letters, digits, `_` and `-`.
                          type: string
                      required:
                      - command
                      - extensions
                      - name
                      type: object
                    type: array
                  maxTurns:
                    description: How many model responses an agent gets for one prompt. Default 20.
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  mcpRetries:
                    description: Attempts in all for an MCP call and for a search. Default 3.
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  mcpServers:
                    description: MCP servers that run in the Pod, and settings for those of `spec.mcpServers`.
                    items:
                      properties:
                        allowedTools:
                          description: "The tools to offer. Default: all."
                          items:
                            type: string
                          type: array
                        args:
                          description: Its arguments.
                          items:
                            type: string
                          type: array
                        command:
                          description: A program that speaks MCP on stdio.
                          nullable: true
                          type: string
                        disallowedTools:
                          description: Tools to withhold.
                          items:
                            type: string
                          type: array
                        enabled:
                          description: Default true.
                          nullable: true
                          type: boolean
                        env:
                          additionalProperties:
                            type: string
                          description: More environment variables for it.
                          type: object
                        name:
                          description: A new name, or without `command` that of a server in `spec.mcpServers`.
                          pattern: ^[A-Za-z0-9_-]{1,64}$
                          type: string
                        timeout:
                          description: Seconds for one request. Default 120.
                          format: uint32
                          minimum: 1.0
                          nullable: true
                          type: integer
                      required:
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  memoryEnabled:
                    description: False hides the memory tools, and keeps memories out of prompts. Default true.
                    nullable: true
                    type: boolean
                  memoryShared:
                    description: >-
                      Lets requests without a `user` share one memory. Otherwise theirs lasts for a
                      session. Default false.
                    nullable: true
                    type: boolean
                  modelRetries:
                    description: Attempts in all for a model call. Default 3.
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  permissionRules:
                    description: Which calls need no review, and which always do.
                    items:
                      description: A rule of human review.
                      properties:
                        behavior:
                          description: "`allow` runs the call without review. `deny` and `ask` both pause for it."
                          enum:
                          - allow
                          - deny
                          - ask
                          type: string
                        pattern:
                          description: "A glob for the call's command, path, URL or API operation. Default: every call of the tool."
                          nullable: true
                          type: string
                        priority:
                          description: The highest matching rule decides, and among equals one that pauses. Default 0.
                          format: int32
                          nullable: true
                          type: integer
                        toolName:
                          description: >-
                            The tool, in which `*` stands for anything. `bash` covers its asynchronous
                            forms.
                          type: string
                      required:
                      - behavior
                      - toolName
                      type: object
                    type: array
                  sandboxAllowUserHome:
                    description: Lets tools use the home folder. Default true.
                    nullable: true
                    type: boolean
                  sandboxEnabled:
                    description: |-
                      Keeps tools to the workspace, the mounts and the home folder. False also turns off the other
                      two sandbox settings. Default true.
                    nullable: true
                    type: boolean
                  sandboxSystemRestrict:
                    description: |-
                      Confines commands' writes with Landlock. Without Landlock, a session runs commands and says so in its
                      status, and the library refuses them. Default true.
                    nullable: true
                    type: boolean
                  sessionWindowSize:
                    description: How many earlier prompts and answers a new prompt is sent with. Default 8.
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  stopLoop:
                    description: When a model that repeats an error is told to change course.
                    nullable: true
                    properties:
                      maxRepeats:
                        description: How many identical errors in a row. Default 3, at least 2.
                        format: uint32
                        minimum: 0.0
                        nullable: true
                        type: integer
                      window:
                        description: Within how many turns. Default 8, at least 4.
                        format: uint32
                        minimum: 0.0
                        nullable: true
                        type: integer
                    type: object
                  subagentEnabled:
                    description: False hides the tools `task`, `multitask` and `generate`. Default true.
                    nullable: true
                    type: boolean
                  userAgent:
                    description: The User-Agent header of model requests.
                    nullable: true
                    type: string
                  webfetchPrivateHosts:
                    description: |-
                      Hosts that `webfetch` may reach although their addresses are not public. A name that starts
                      with `*.` opens private networks, but not loopback or link-local addresses.
                    items:
                      type: string
                    type: array
                  workspace:
                    description: >-
                      The root for relative paths and commands. In a Pod, a subfolder of the
                      session's workspace.
                    nullable: true
                    type: string
                type: object
              env:
                description: >-
                  Environment variables for the agent and its commands. The agent can read and
                  print them.
                items:
                  properties:
                    name:
                      description: The variable's name. Names that start with `UHP_RUNNER_` are reserved.
                      maxLength: 256
                      pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                      type: string
                      x-kubernetes-validations:
                      - message: names that start with UHP_RUNNER_ are reserved
                        rule: "!self.startsWith('UHP_RUNNER_')"
                    value:
                      description: "The value, taken literally: `$(NAME)` is not expanded."
                      nullable: true
                      type: string
                    valueFrom:
                      description: Where to read the value from.
                      nullable: true
                      properties:
                        secretKeyRef:
                          description: "A key of a Secret in this namespace that has the label `uhp-operator.dev/use: harness`."
                          properties:
                            key:
                              description: The key in its data.
                              type: string
                            name:
                              description: The Secret's name.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - secretKeyRef
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set either value or valueFrom
                    rule: has(self.value) != has(self.valueFrom)
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              environment:
                description: >-
                  A project with its dependencies installed, which each session finds read-only
                  at `/env/<slug>`.
                nullable: true
                properties:
                  definition:
                    description: >-
                      Has the operator create the environment, and build it again whenever this, its
                      ConfigMap, or the harness's image, `env`, `egress` or `git` changes.
                    nullable: true
                    properties:
                      configMap:
                        description: More of its files, from a ConfigMap.
                        nullable: true
                        properties:
                          items:
                            description: Other paths for some keys, since a key cannot have a folder in it.
                            items:
                              properties:
                                key:
                                  description: The key.
                                  type: string
                                path:
                                  description: Its path in the folder.
                                  type: string
                              required:
                              - key
                              - path
                              type: object
                            type: array
                          name:
                            description: >-
                              A ConfigMap in this namespace. Each of its keys is a file, and a change to it
                              is picked up without an edit.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      description:
                        description: What it is for.
                        maxLength: 4096
                        nullable: true
                        type: string
                      entry:
                        description: How the project is run. The agent is told this as it is written.
                        maxLength: 4096
                        nullable: true
                        type: string
                      files:
                        description: The project's files.
                        items:
                          properties:
                            content:
                              description: The file, if it is text.
                              nullable: true
                              type: string
                            contentBase64:
                              description: The file in base64, if it is not.
                              nullable: true
                              type: string
                            path:
                              description: Relative to the folder.
                              maxLength: 255
                              minLength: 1
                              type: string
                          required:
                          - path
                          type: object
                        maxItems: 64
                        type: array
                      git:
                        description: In place of those, a repository that each build clones.
                        nullable: true
                        properties:
                          ref:
                            description: A branch, a tag or a commit. Defaults to the repository's default branch.
                            maxLength: 255
                            minLength: 1
                            nullable: true
                            type: string
                          url:
                            description: >-
                              The repository, over HTTP(S). It gets the harness's credential if the harness's
                              `git` names it.
                            maxLength: 2048
                            minLength: 1
                            type: string
                        required:
                        - url
                        type: object
                      packages:
                        description: Packages to install, besides those of the project's own manifests.
                        nullable: true
                        properties:
                          apt:
                            description: Debian packages, such as `jq`. They are unpacked, and their scripts do not run.
                            items:
                              type: string
                            type: array
                          npm:
                            description: Node.js packages, such as `sharp@0.33.5`.
                            items:
                              type: string
                            type: array
                          pip:
                            description: Python packages, such as `pandas==2.2.3`.
                            items:
                              type: string
                            type: array
                        type: object
                      python:
                        description: >-
                          The minor version of Python, such as `3.11`, if the image has it. Defaults to
                          the image's `python3`.
                        nullable: true
                        pattern: ^[0-9]\.[0-9]{1,2}$
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: git cannot go with files or configMap
                      rule: "!has(self.git) || !(has(self.files) || has(self.configMap))"
                  name:
                    description: >-
                      The slug or the id of an environment of this namespace. With `definition` it is
                      the slug.
                    maxLength: 64
                    pattern: ^[a-z0-9]([a-z0-9._-]*[a-z0-9_])?$
                    type: string
                required:
                - name
                type: object
              git:
                description: The repository that each session's workspace starts from.
                nullable: true
                properties:
                  author:
                    description: The author of the session's commits.
                    nullable: true
                    properties:
                      email:
                        description: The email address in each commit.
                        maxLength: 256
                        minLength: 1
                        type: string
                      name:
                        description: The name in each commit.
                        maxLength: 256
                        minLength: 1
                        type: string
                    required:
                    - email
                    - name
                    type: object
                  branch:
                    description: The branch to push to. Defaults to the prefix and the session's id.
                    maxLength: 255
                    minLength: 1
                    nullable: true
                    type: string
                  branchPrefix:
                    description: What every pushed branch must start with. Defaults to `uhp/`.
                    maxLength: 128
                    minLength: 1
                    nullable: true
                    type: string
                  commitMessage:
                    description: Defaults to the pull request's title, or else to the first line of the prompt.
                    maxLength: 16384
                    minLength: 1
                    nullable: true
                    type: string
                  depth:
                    description: How many commits of history to fetch. Defaults to all.
                    format: uint32
                    maximum: 2147483647.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  forge:
                    description: >-
                      The kind of server, for pull requests at a host other than github.com,
                      gitlab.com, gitea.com and codeberg.org.
                    enum:
                    - GitHub
                    - GitLab
                    - Gitea
                    - Forgejo
                    - null
                    nullable: true
                    type: string
                  githubApp:
                    description: A GitHub App whose tokens are used instead.
                    nullable: true
                    properties:
                      appId:
                        description: The App's id.
                        format: int64
                        type: integer
                      installationId:
                        description: The id of its installation for the repository's owner.
                        format: int64
                        type: integer
                      privateKeyRef:
                        description: "Its private key, from a Secret that has the label `uhp-operator.dev/use: harness`."
                        properties:
                          key:
                            description: The key in its data.
                            type: string
                          name:
                            description: The Secret's name.
                            type: string
                        required:
                        - key
                        - name
                        type: object
                    required:
                    - appId
                    - installationId
                    - privateKeyRef
                    type: object
                  hooks:
                    description: >-
                      Runs the repository's hooks when the changes are committed and pushed. Defaults
                      to true.
                    nullable: true
                    type: boolean
                  pullRequest:
                    description: Pushes, and opens a pull request unless the branch has an open one.
                    nullable: true
                    properties:
                      base:
                        description: >-
                          The branch to merge into. Defaults to `ref`, or else to the repository's
                          default branch.
                        maxLength: 255
                        minLength: 1
                        nullable: true
                        type: string
                      body:
                        description: >-
                          Its description. Defaults to the agent's last message, the check's result and a
                          link to the session.
                        maxLength: 65536
                        nullable: true
                        type: string
                      draft:
                        description: Opens it as a draft.
                        nullable: true
                        type: boolean
                      title:
                        description: Defaults to the first line of the commit message.
                        maxLength: 250
                        minLength: 1
                        nullable: true
                        type: string
                    type: object
                  push:
                    description: Commits and pushes the changes when a task completes.
                    nullable: true
                    type: boolean
                  readOnly:
                    description: >-
                      More repositories that the agent may clone. Those at the same host get the
                      credential.
                    items:
                      maxLength: 2048
                      pattern: >-
                        ^(https?://[^/?#@\s]+/|(ssh|git|git\+ssh)://([^/@:\s]+@)?[^/@\s]+/|[^/@:\s]+@[^/@:\s]+:)[^?#\s]+$
                      type: string
                    maxItems: 32
                    type: array
                  ref:
                    description: >-
                      The branch, tag or commit that a new session starts from. Defaults to the
                      repository's default branch.
                    maxLength: 255
                    minLength: 1
                    nullable: true
                    type: string
                  repositories:
                    description: >-
                      The repositories that the credential serves, such as `https://host/acme/*`,
                      where `*` stands for any part of one name. A task may name one as its `url`, and its
                      agent may read all.
                    items:
                      maxLength: 2048
                      pattern: >-
                        ^(https?://[^/?#@\s]+/|(ssh|git|git\+ssh)://([^/@:\s]+@)?[^/@\s]+/|[^/@:\s]+@[^/@:\s]+:)[^?#\s]+$
                      type: string
                    maxItems: 32
                    type: array
                  requireCheck:
                    description: >-
                      Pushes nothing, and fails the task, unless its check passes. A task cannot turn
                      its harness's off.
                    nullable: true
                    type: boolean
                  secretRef:
                    description: "An access token, from a Secret that has the label `uhp-operator.dev/use: harness`. It never enters a Pod."
                    nullable: true
                    properties:
                      key:
                        description: The key in its data.
                        type: string
                      name:
                        description: The Secret's name.
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  submodules:
                    description: Checks out the submodules. Defaults to true.
                    nullable: true
                    type: boolean
                  url:
                    description: >-
                      The repository, over HTTP(S). A task that names another than its harness's gets
                      the harness's credential only if it is among `repositories`.
                    maxLength: 2048
                    nullable: true
                    pattern: >-
                      ^(https?://[^/?#@\s]+/|(ssh|git|git\+ssh)://([^/@:\s]+@)?[^/@\s]+/|[^/@:\s]+@[^/@:\s]+:)[^?#\s]+$
                    type: string
                  username:
                    description: The user name that goes with the token. Defaults to `x-access-token`.
                    maxLength: 256
                    minLength: 1
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set secretRef or githubApp, not both
                  rule: "!(has(self.secretRef) && has(self.githubApp))"
                - message: secretRef, githubApp, readOnly and branchPrefix need url or repositories
                  rule: >-
                    has(self.url) || has(self.repositories) || !(has(self.secretRef) ||
                    has(self.githubApp) || has(self.readOnly) || has(self.branchPrefix))
              hitlEnabled:
                description: Makes every tool call that could change something wait for a person's approval.
                nullable: true
                type: boolean
              keepModelCalls:
                description: >-
                  Keeps its tasks' model requests and answers, without known secrets, for the
                  tenant's admins to read.
                nullable: true
                properties:
                  hours:
                    description: For how long each call is kept. They count towards the tenant's storage.
                    format: uint32
                    maximum: 720.0
                    minimum: 1.0
                    type: integer
                required:
                - hours
                type: object
              maxConcurrentTasks:
                description: >-
                  How many of its tasks may run at once. The others wait, in order. Unlimited by
                  default.
                format: uint32
                maximum: 1000000.0
                minimum: 1.0
                nullable: true
                type: integer
              maxStep:
                description: >-
                  How many rounds of tool calls a task may make, unless it sets its own number.
                  Unlimited by default.
                format: uint32
                maximum: 2147483647.0
                minimum: 1.0
                nullable: true
                type: integer
              mcpServers:
                description: Remote MCP servers.
                items:
                  properties:
                    auth:
                      description: A bearer token that was sent to the UHP server, which encrypted it for this URL.
                      nullable: true
                      pattern: ^uhpop_sealed_
                      type: string
                    authSecretRef:
                      description: "A bearer token, from a Secret that has the label `uhp-operator.dev/use: harness`."
                      nullable: true
                      properties:
                        key:
                          description: The key in its data.
                          type: string
                        name:
                          description: The Secret's name.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    enabled:
                      description: Set to false and it is never contacted.
                      nullable: true
                      type: boolean
                    headers:
                      additionalProperties:
                        type: string
                      description: >-
                        Headers for every request. Whoever can read the Harness can read them, so use
                        `authSecretRef` for a credential.
                      type: object
                    name:
                      description: The name by which the agent knows the server.
                      maxLength: 64
                      minLength: 1
                      type: string
                    oauth:
                      description: Gets the bearer token from an OAuth server, and a new one before that runs out.
                      nullable: true
                      properties:
                        clientId:
                          description: The client's id there.
                          maxLength: 512
                          minLength: 1
                          type: string
                        clientSecretRef:
                          description: "The client's secret, from a Secret that has the label `uhp-operator.dev/use: harness`."
                          nullable: true
                          properties:
                            key:
                              description: The key in its data.
                              type: string
                            name:
                              description: The Secret's name.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        refreshTokenSecretRef:
                          description: >-
                            A refresh token that a person has granted, from such a Secret. Without one, the
                            client acts in its own name.
                          nullable: true
                          properties:
                            key:
                              description: The key in its data.
                              type: string
                            name:
                              description: The Secret's name.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        scopes:
                          description: The scopes to ask for.
                          items:
                            type: string
                          maxItems: 64
                          type: array
                        tokenUrl:
                          description: The OAuth server's token endpoint.
                          maxLength: 2048
                          pattern: ^https?://
                          type: string
                      required:
                      - clientId
                      - tokenUrl
                      type: object
                      x-kubernetes-validations:
                      - message: set clientSecretRef, refreshTokenSecretRef or both
                        rule: has(self.clientSecretRef) || has(self.refreshTokenSecretRef)
                    transport:
                      description: "`http`, the default, or `sse`."
                      enum:
                      - http
                      - sse
                      - null
                      nullable: true
                      type: string
                    url:
                      description: Its endpoint.
                      maxLength: 2048
                      pattern: ^https?://
                      type: string
                  required:
                  - name
                  - url
                  type: object
                  x-kubernetes-validations:
                  - message: set auth or authSecretRef, not both
                    rule: "!has(self.auth) || !has(self.authSecretRef)"
                  - message: oauth cannot go with auth or authSecretRef
                    rule: "!has(self.oauth) || !(has(self.auth) || has(self.authSecretRef))"
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              models:
                description: >-
                  The only models that its tasks may use, each with its own key if need be.
                  Defaults to all of the platform's.
                items:
                  properties:
                    api:
                      description: "The API of a provider of the harness's own: anthropic-messages, openai-responses, openai-chat or gemini."
                      enum:
                      - anthropic-messages
                      - openai-responses
                      - openai-chat
                      - gemini
                      - null
                      nullable: true
                      type: string
                    baseUrl:
                      description: >-
                        That provider's address. Defaults to the vendor's. It never gets a key of the
                        platform's.
                      maxLength: 2048
                      nullable: true
                      pattern: ^https?://[^?#]+$
                      type: string
                    name:
                      description: The model's id. Without `api`, one of the platform's providers must offer it.
                      maxLength: 256
                      pattern: ^[A-Za-z0-9][A-Za-z0-9._:/@+-]*$
                      type: string
                    secretRef:
                      description: "The key to use, from a Secret that has the label `uhp-operator.dev/use: harness`. It never enters a Pod."
                      nullable: true
                      properties:
                        key:
                          description: The key in its data.
                          type: string
                        name:
                          description: The Secret's name.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: baseUrl needs api
                    rule: "!has(self.baseUrl) || has(self.api)"
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              mounts:
                description: ConfigMaps and volume claims that the agent can reach.
                items:
                  properties:
                    alias:
                      description: >-
                        Such as `@my-data`, which is mounted at /mnt/my-data and named by the variable
                        MY_DATA.
                      maxLength: 48
                      pattern: ^@[a-z]([a-z0-9-]*[a-z0-9])?$
                      type: string
                    claim:
                      description: "A PersistentVolumeClaim that has the label `uhp-operator.dev/use: harness`."
                      nullable: true
                      type: string
                    configMap:
                      description: A ConfigMap in this namespace.
                      maxLength: 253
                      nullable: true
                      pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                      type: string
                    description:
                      description: Tells the agent what is in it.
                      nullable: true
                      type: string
                    enabled:
                      description: Set to false and it is not mounted.
                      nullable: true
                      type: boolean
                    subPath:
                      description: A folder in the volume to mount, in place of all of it.
                      nullable: true
                      type: string
                    type:
                      description: "On base builtin: Files, the default, or Skills for folders with a SKILL.md, or Agents for subagents' definitions."
                      enum:
                      - Files
                      - Skills
                      - Agents
                      - null
                      nullable: true
                      type: string
                    writeable:
                      description: >-
                        Lets the agent write. All of the harness's sessions share the folder, and no
                        checkpoint covers it.
                      nullable: true
                      type: boolean
                  required:
                  - alias
                  type: object
                  x-kubernetes-validations:
                  - message: set either configMap or claim
                    rule: has(self.configMap) != has(self.claim)
                  - message: only a claim can be writeable
                    rule: has(self.claim) || !has(self.writeable) || !self.writeable
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - alias
                x-kubernetes-list-type: map
              notify:
                description: Webhooks that hear of the end of each of its tasks.
                items:
                  properties:
                    "on":
                      description: "What to report: InputRequired for a question, Ended for any other ending, and BudgetExhausted for a spent budget alone. Defaults to all."
                      items:
                        description: How a task ended, as far as a webhook can choose by that.
                        enum:
                        - Ended
                        - InputRequired
                        - BudgetExhausted
                        type: string
                      maxItems: 3
                      type: array
                    secretRef:
                      description: "The key that signs it, from a Secret that has the label `uhp-operator.dev/use: harness`."
                      properties:
                        key:
                          description: The key in its data.
                          type: string
                        name:
                          description: The Secret's name.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    "true":
                      description: >-
                        The same as `on`. kubectl and Helm turn that word into this one unless it is in
                        quotes.
                      items:
                        description: How a task ended, as far as a webhook can choose by that.
                        enum:
                        - Ended
                        - InputRequired
                        - BudgetExhausted
                        type: string
                      maxItems: 3
                      type: array
                    url:
                      description: Where to post the event.
                      maxLength: 2048
                      pattern: ^https?://
                      type: string
                  required:
                  - secretRef
                  - url
                  type: object
                maxItems: 8
                type: array
              plugins:
                description: Agent Plugins packages, each of skills and MCP servers.
                items:
                  description: "A folder of files: a skill, or a plugin."
                  properties:
                    blob:
                      description: >-
                        In place of `files`, the handle that the UHP server gave to a folder that was
                        too large to keep here.
                      maxLength: 64
                      nullable: true
                      pattern: ^bndl_[0-9a-f]+$
                      type: string
                    configMap:
                      description: More of the folder, from a ConfigMap.
                      nullable: true
                      properties:
                        items:
                          description: Other paths for some keys, since a key cannot have a folder in it.
                          items:
                            properties:
                              key:
                                description: The key.
                                type: string
                              path:
                                description: Its path in the folder.
                                type: string
                            required:
                            - key
                            - path
                            type: object
                          type: array
                        name:
                          description: >-
                            A ConfigMap in this namespace. Each of its keys is a file, and a change to it
                            is picked up without an edit.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    enabled:
                      description: Set to false to keep it from the agent.
                      nullable: true
                      type: boolean
                    files:
                      description: The whole folder. A skill needs a SKILL.md, and a plugin a plugin.json.
                      items:
                        properties:
                          content:
                            description: The file, if it is text.
                            nullable: true
                            type: string
                          contentBase64:
                            description: The file in base64, if it is not.
                            nullable: true
                            type: string
                          path:
                            description: Relative to the folder.
                            maxLength: 255
                            minLength: 1
                            type: string
                        required:
                        - path
                        type: object
                      maxItems: 64
                      type: array
                    name:
                      description: Its name, which for a plugin must be the one in its plugin.json.
                      maxLength: 64
                      pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: blob cannot go with files or configMap
                    rule: "!has(self.blob) || !(has(self.files) || has(self.configMap))"
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              pod:
                description: Changes to the session Pod, within the limits that the platform sets.
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: More annotations.
                    type: object
                  image:
                    description: >-
                      A toolchain image of your own. The runner and the base's CLI are copied into it
                      as the Pod starts.
                    minLength: 1
                    nullable: true
                    type: string
                  imagePullSecrets:
                    description: "Secrets for pulling the image, added to the platform's. Each needs the label `uhp-operator.dev/use: harness`."
                    items:
                      description: >-
                        LocalObjectReference contains enough information to let you locate the
                        referenced object inside the same namespace.
                      properties:
                        name:
                          description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  labels:
                    additionalProperties:
                      type: string
                    description: More labels.
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: Node labels that the Pod needs, added to the platform's.
                    type: object
                  priorityClassName:
                    description: The Pod's PriorityClass.
                    nullable: true
                    type: string
                  resources:
                    description: Requests and limits. Each replaces the platform's default for that resource.
                    nullable: true
                    properties:
                      limits:
                        additionalProperties:
                          description: |-
                            Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                            The serialization format is:

                            ``` <quantity>        ::= <signedNumber><suffix>

                            	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                            <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                            	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                            <decimalSI>       ::= m | "" | k | M | G | T | P | E

                            	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                            <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                            No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                            When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                            Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                            - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                            The sign will be omitted unless the number is negative.

                            Examples:

                            - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                            Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                            Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                            This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                          x-kubernetes-int-or-string: true
                        description: What the Pod may use.
                        type: object
                      requests:
                        additionalProperties:
                          description: |-
                            Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                            The serialization format is:

                            ``` <quantity>        ::= <signedNumber><suffix>

                            	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                            <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                            	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                            <decimalSI>       ::= m | "" | k | M | G | T | P | E

                            	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                            <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                            No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                            When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                            Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                            - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                            The sign will be omitted unless the number is negative.

                            Examples:

                            - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                            Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                            Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                            This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                          x-kubernetes-int-or-string: true
                        description: What the scheduler sets aside.
                        type: object
                    type: object
                  runtimeClassName:
                    description: A RuntimeClass in place of the platform's.
                    nullable: true
                    type: string
                  services:
                    description: >-
                      Containers such as a database, which the agent reaches at 127.0.0.1. They start
                      in this order, and are ready before a task starts.
                    items:
                      properties:
                        args:
                          description: In place of the image's arguments, and as literal as `command`.
                          items:
                            type: string
                          maxItems: 64
                          type: array
                        command:
                          description: "In place of the image's entrypoint. It is taken literally: `$(NAME)` is not expanded."
                          items:
                            type: string
                          maxItems: 64
                          type: array
                        env:
                          description: Its environment variables. It gets none of the harness's.
                          items:
                            properties:
                              name:
                                description: The variable's name. Names that start with `UHP_RUNNER_` are reserved.
                                maxLength: 256
                                pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                type: string
                                x-kubernetes-validations:
                                - message: names that start with UHP_RUNNER_ are reserved
                                  rule: "!self.startsWith('UHP_RUNNER_')"
                              value:
                                description: "The value, taken literally: `$(NAME)` is not expanded."
                                nullable: true
                                type: string
                              valueFrom:
                                description: Where to read the value from.
                                nullable: true
                                properties:
                                  secretKeyRef:
                                    description: "A key of a Secret in this namespace that has the label `uhp-operator.dev/use: harness`."
                                    properties:
                                      key:
                                        description: The key in its data.
                                        type: string
                                      name:
                                        description: The Secret's name.
                                        type: string
                                    required:
                                    - key
                                    - name
                                    type: object
                                required:
                                - secretKeyRef
                                type: object
                            required:
                            - name
                            type: object
                            x-kubernetes-validations:
                            - message: set either value or valueFrom
                              rule: has(self.value) != has(self.valueFrom)
                          maxItems: 64
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        image:
                          description: An image that can run as any user but root, on a read-only root file system.
                          maxLength: 512
                          minLength: 1
                          type: string
                        name:
                          description: Its container is called `service-<name>`.
                          maxLength: 40
                          pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                          type: string
                        readinessProbe:
                          description: >-
                            Tried every second until it succeeds, and no task starts before that. Without
                            it, a service is ready once it has started.
                          nullable: true
                          properties:
                            exec:
                              description: A command in the service's container, which must exit with 0.
                              nullable: true
                              properties:
                                command:
                                  description: The program and its arguments.
                                  items:
                                    type: string
                                  maxItems: 64
                                  minItems: 1
                                  type: array
                              required:
                              - command
                              type: object
                            httpGet:
                              description: A request to the Pod's address, which must get a status below 400.
                              nullable: true
                              properties:
                                path:
                                  description: Defaults to `/`.
                                  maxLength: 1024
                                  nullable: true
                                  pattern: ^/
                                  type: string
                                port:
                                  description: The port's number.
                                  format: int32
                                  maximum: 65535.0
                                  minimum: 1.0
                                  type: integer
                              required:
                              - port
                              type: object
                            tcpSocket:
                              description: >-
                                A port that must take a connection at the Pod's address, and not only at
                                127.0.0.1.
                              nullable: true
                              properties:
                                port:
                                  description: The port's number.
                                  format: int32
                                  maximum: 65535.0
                                  minimum: 1.0
                                  type: integer
                              required:
                              - port
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set one of exec, tcpSocket and httpGet
                            rule: "[has(self.exec), has(self.tcpSocket), has(self.httpGet)].exists_one(given, given)"
                        resources:
                          description: >-
                            Requests and limits, each in place of the platform's default. The platform's
                            limits bound their sum with the agent's.
                          nullable: true
                          properties:
                            limits:
                              additionalProperties:
                                description: |-
                                  Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                                  The serialization format is:

                                  ``` <quantity>        ::= <signedNumber><suffix>

                                  	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                                  <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                                  	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                                  <decimalSI>       ::= m | "" | k | M | G | T | P | E

                                  	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                                  <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                                  No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                                  When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                                  Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                                  - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                                  The sign will be omitted unless the number is negative.

                                  Examples:

                                  - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                                  Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                                  Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                                  This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                                x-kubernetes-int-or-string: true
                              description: What the Pod may use.
                              type: object
                            requests:
                              additionalProperties:
                                description: |-
                                  Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                                  The serialization format is:

                                  ``` <quantity>        ::= <signedNumber><suffix>

                                  	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                                  <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                                  	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                                  <decimalSI>       ::= m | "" | k | M | G | T | P | E

                                  	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                                  <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                                  No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                                  When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                                  Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                                  - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                                  The sign will be omitted unless the number is negative.

                                  Examples:

                                  - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                                  Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                                  Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                                  This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                                x-kubernetes-int-or-string: true
                              description: What the scheduler sets aside.
                              type: object
                          type: object
                        runAsUser:
                          description: For an image that needs a certain user. Defaults to the agent's.
                          format: int64
                          maximum: 2147483647.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                        writablePaths:
                          description: >-
                            Folders that it may write to besides `/tmp`. They start empty in each Pod, and
                            no checkpoint has them.
                          items:
                            maxLength: 256
                            pattern: ^(/[^/:]+)+/?$
                            type: string
                          maxItems: 16
                          type: array
                      required:
                      - image
                      - name
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  tolerations:
                    description: Tolerations, added to the platform's.
                    items:
                      description: >-
                        The pod this Toleration is attached to tolerates any taint that matches the
                        triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: >-
                            Effect indicates the taint effect to match. Empty means match all taint
                            effects. When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: >-
                            Key is the taint key that the toleration applies to. Empty means match all
                            taint keys. If the key is empty, operator must be Exists; this combination means to
                            match all values and all keys.
                          type: string
                        operator:
                          description: >-
                            Operator represents a key's relationship to the value. Valid operators are
                            Exists and Equal. Defaults to Equal. Exists is equivalent to wildcard for value, so
                            that a pod can tolerate all taints of a particular category.
                          type: string
                        tolerationSeconds:
                          description: >-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By
                            default, it is not set, which means tolerate the taint forever (do not evict). Zero
                            and negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: >-
                            Value is the taint value the toleration matches to. If the operator is Exists,
                            the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                    type: array
                type: object
              pool:
                description: >-
                  Pods that wait for new, woken and branched sessions, so that those start at
                  once.
                nullable: true
                properties:
                  max:
                    description: >-
                      How many may wait for two minutes after a burst of new sessions. Defaults to
                      twice `warm`.
                    format: uint32
                    maximum: 1000.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  warm:
                    default: 0
                    description: >-
                      How many Pods always wait, with the agent started. They count towards the
                      namespace's Pods, and yield to tasks.
                    format: uint32
                    maximum: 1000.0
                    minimum: 0.0
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: max must be at least warm
                  rule: "!has(self.max) || !has(self.warm) || self.max >= self.warm"
              setup:
                description: >-
                  Makes a new session's workspace fit for work. It runs once, after the clone and
                  before the agent, and not again when the session wakes.
                nullable: true
                properties:
                  command:
                    description: >-
                      A script for `sh -e`, which runs in the workspace with the harness's `env` and
                      `egress`. It has as long as the task has. If it fails, so does the task, and the
                      session's next task runs it again.
                    maxLength: 65536
                    type: string
                    x-kubernetes-validations:
                    - message: command must not be blank
                      rule: self.trim() != ''
                required:
                - command
                type: object
              skills:
                description: Skills, each a folder with a SKILL.md.
                items:
                  description: "A folder of files: a skill, or a plugin."
                  properties:
                    blob:
                      description: >-
                        In place of `files`, the handle that the UHP server gave to a folder that was
                        too large to keep here.
                      maxLength: 64
                      nullable: true
                      pattern: ^bndl_[0-9a-f]+$
                      type: string
                    configMap:
                      description: More of the folder, from a ConfigMap.
                      nullable: true
                      properties:
                        items:
                          description: Other paths for some keys, since a key cannot have a folder in it.
                          items:
                            properties:
                              key:
                                description: The key.
                                type: string
                              path:
                                description: Its path in the folder.
                                type: string
                            required:
                            - key
                            - path
                            type: object
                          type: array
                        name:
                          description: >-
                            A ConfigMap in this namespace. Each of its keys is a file, and a change to it
                            is picked up without an edit.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    enabled:
                      description: Set to false to keep it from the agent.
                      nullable: true
                      type: boolean
                    files:
                      description: The whole folder. A skill needs a SKILL.md, and a plugin a plugin.json.
                      items:
                        properties:
                          content:
                            description: The file, if it is text.
                            nullable: true
                            type: string
                          contentBase64:
                            description: The file in base64, if it is not.
                            nullable: true
                            type: string
                          path:
                            description: Relative to the folder.
                            maxLength: 255
                            minLength: 1
                            type: string
                        required:
                        - path
                        type: object
                      maxItems: 64
                      type: array
                    name:
                      description: Its name, which for a plugin must be the one in its plugin.json.
                      maxLength: 64
                      pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: blob cannot go with files or configMap
                    rule: "!has(self.blob) || !(has(self.files) || has(self.configMap))"
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              stallSeconds:
                description: >-
                  How long both the agent and the model may be silent before the task fails as
                  Stalled. Keep it above the longest command that the agent runs. Defaults to the
                  platform's setting.
                format: uint32
                maximum: 604800.0
                minimum: 1.0
                nullable: true
                type: integer
              suspend:
                description: >-
                  Takes no new tasks and keeps no warm Pods. Applied tasks wait, and those that
                  were accepted run on.
                nullable: true
                type: boolean
              systemPrompt:
                description: >-
                  Standing instructions, added to the base's own system prompt. On base builtin
                  they replace it, apart from its guidance on tools.
                nullable: true
                type: string
              timeoutSeconds:
                description: >-
                  How long a task may run, unless it sets its own time. Defaults to the
                  platform's setting.
                format: uint32
                maximum: 604800.0
                minimum: 1.0
                nullable: true
                type: integer
              tools:
                description: >-
                  The only tools that the agent has, besides those of its MCP servers. Each is a
                  common name such as `bash`, one of the base's own, or a pattern with `*`.
                  Defaults to all.
                items:
                  type: string
                maxItems: 256
                nullable: true
                type: array
            required:
            - base
            type: object
          status:
            description: Whether the harness can take tasks.
            nullable: true
            properties:
              blockedTools:
                default: []
                description: The tools that `tools` and `disabledTools` withhold on this base.
                items:
                  properties:
                    enforcement:
                      description: >-
                        Hard if a call cannot run, and Instruction if the model is only told not to
                        make one.
                      enum:
                      - Hard
                      - Instruction
                      type: string
                    name:
                      description: The base's own name for it.
                      type: string
                  required:
                  - enforcement
                  - name
                  type: object
                type: array
              budgets:
                default: []
                description: Its own daily and monthly budgets and its tenant's, to within a percent of each.
                items:
                  description: One limit of a daily or monthly budget, and how much of it is used.
                  properties:
                    harness:
                      description: The name of the harness whose budget it is. The tenant's own has none.
                      nullable: true
                      type: string
                    left:
                      description: What they may still use.
                      format: double
                      type: number
                    limit:
                      description: The budget.
                      format: double
                      type: number
                    period:
                      description: The current day or month, in UTC.
                      enum:
                      - day
                      - month
                      type: string
                    spent:
                      description: What tasks have used in the period.
                      format: double
                      type: number
                    unit:
                      description: What the three figures count.
                      enum:
                      - usd
                      - tokens
                      type: string
                  required:
                  - left
                  - limit
                  - period
                  - spent
                  - unit
                  type: object
                type: array
              conditions:
                default: []
                description: "`Ready`, and while that is false `Reconciling` (waiting for a Secret) or `Stalled` (needs an edit). `NetworkIsolated` says whether the cluster enforces the NetworkPolicy of its Pods, and `EnvironmentBuilt` how the latest build of its environment went. `WithinBudget` is false while a daily or monthly budget is spent, and `Honoured` while a setting has no effect."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              id:
                description: The harness's id in UHP.
                nullable: true
                type: string
              model:
                description: The model of tasks that name none.
                nullable: true
                type: string
              notHonoured:
                default: []
                description: Settings that have no effect on this base, and why.
                items:
                  type: string
                type: array
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                nullable: true
                type: integer
              pool:
                description: The state of its warm Pods.
                nullable: true
                properties:
                  problem:
                    description: Why the latest one did not start.
                    nullable: true
                    type: string
                  warm:
                    description: >-
                      How many Pods are warm. It does not dip while one that a task took is being
                      replaced.
                    format: int64
                    type: integer
                required:
                - warm
                type: object
              storage:
                description: The storage of its namespace, if that has a quota.
                nullable: true
                properties:
                  maxBytes:
                    description: The quota. Once it is reached, new tasks and uploads are refused.
                    format: int64
                    type: integer
                  usedBytes:
                    description: >-
                      The bytes of the namespace's sessions, responses, files, environments and
                      memories, to within a percent of the quota.
                    format: int64
                    type: integer
                required:
                - maxBytes
                - usedBytes
                type: object
              unknownModelFacts:
                default: []
                description: >-
                  What is unknown about its default model and those of `models`, and what is
                  assumed instead.
                items:
                  type: string
                type: array
              warning:
                description: The reasons of `WithinBudget` and `Honoured`, while they warn.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: Harness
        type: object
    served: true
    storage: true
    subresources:
      status: {}
