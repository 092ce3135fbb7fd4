# Generated from src/crd by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: harnessbatches.uhp-operator.dev
spec:
  group: uhp-operator.dev
  names:
    categories:
    - uhp
    kind: HarnessBatch
    plural: harnessbatches
    shortNames:
    - uhpb
    singular: harnessbatch
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Succeeded")].reason
      name: Reason
      type: string
    - jsonPath: .status.total
      name: Total
      type: integer
    - jsonPath: .status.active
      name: Active
      type: integer
    - jsonPath: .status.completed
      name: Completed
      type: integer
    - jsonPath: .status.failed
      name: Failed
      type: integer
    - jsonPath: .status.costUSD
      name: USD
      type: number
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One HarnessTask for each of a list of items, a few at a time.
        properties:
          spec:
            description: One task for each of a list of items.
            properties:
              budget:
                description: >-
                  The most that all tasks may use together. Once it is spent, running tasks end
                  as Incomplete, and no more start until it is raised.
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
              cancel:
                description: Set to true to cancel the running tasks, and start no more.
                nullable: true
                type: boolean
              items:
                description: The items, each a map of strings.
                items:
                  additionalProperties:
                    type: string
                  type: object
                maxItems: 10000
                minItems: 1
                nullable: true
                type: array
              itemsFrom:
                description: >-
                  Where the items are instead, as a list in YAML or JSON. They are read once, and
                  the batch waits for them to exist.
                nullable: true
                properties:
                  configMap:
                    description: A ConfigMap in this namespace.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                    type: string
                  key:
                    description: Its key that holds the list.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - configMap
                - key
                type: object
              maxFailures:
                description: Starts no more tasks while this many items have failed. Defaults to no limit.
                format: uint32
                maximum: 10000.0
                minimum: 1.0
                nullable: true
                type: integer
              parallelism:
                description: How many tasks may be unfinished at once. Defaults to 5.
                format: uint32
                maximum: 1000.0
                minimum: 1.0
                nullable: true
                type: integer
              retries:
                description: >-
                  How often an item is run again after it has failed. Raise it to run the failed
                  items again, even after the batch has ended. Defaults to 0.
                format: uint32
                maximum: 1000.0
                minimum: 0.0
                nullable: true
                type: integer
              suspend:
                description: Starts no more tasks while it is true. Those that are running go on.
                nullable: true
                type: boolean
              template:
                description: >-
                  The spec of each task. Its strings can read `{{ item.NAME }}`. An edit applies
                  to the tasks that are created after it.
                properties:
                  answer:
                    description: "Answers the question in the `status.inputRequest` of the task that this one continues: an option's id, or any text. `input` is then optional."
                    maxLength: 65536
                    minLength: 1
                    nullable: true
                    type: string
                  answerAlways:
                    description: "With the answer `approve`, on base builtin: also allows such calls for the rest of the session."
                    nullable: true
                    type: boolean
                  answerArguments:
                    description: "With the answer `approve`: a JSON object that is merged over the call's arguments, in which null removes one."
                    maxLength: 262144
                    nullable: true
                    type: string
                  answerSecretRef:
                    description: "Answers a question of kind secret, from a Secret that has the label `uhp-operator.dev/use: harness`."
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
                  budget:
                    description: >-
                      The most that the task may use. The limits of its harness and tenant apply as
                      well.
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
                  check:
                    description: >-
                      Judges the task's work, in place of the harness's check. A harness refuses it
                      if it withholds or reviews the shell, or requires its own check.
                    nullable: true
                    properties:
                      command:
                        description: >-
                          A script for `sh`, which runs in the workspace once the agent has finished, and
                          passes with exit code 0. It has as long as the task has. A failure fails the
                          task only with `git.requireCheck`.
                        maxLength: 65536
                        type: string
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
                          type: object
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
                  continues:
                    description: >-
                      The name of a task, or the id of a response, whose session this task carries
                      on. It waits until the session is free, and fails if the task it waited for failed.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  environment:
                    description: >-
                      The slug or the id of the environment for this task, in place of its harness's.
                      The task waits for it to be built.
                    maxLength: 64
                    minLength: 1
                    nullable: true
                    type: string
                  failIfBlocked:
                    description: >-
                      Fails the task where it would wait for someone to create or mend something,
                      such as its harness or a Secret.
                    nullable: true
                    type: boolean
                  files:
                    description: >-
                      Files to put in the workspace first. They are read when the task starts, and it
                      waits for them to exist.
                    items:
                      properties:
                        configMap:
                          description: A ConfigMap in this namespace.
                          maxLength: 253
                          minLength: 1
                          type: string
                        key:
                          description: The one key to take. Without it, every key becomes a file.
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          type: string
                        path:
                          description: >-
                            Where in the workspace to put the file, or without `key` the folder for them
                            all. Defaults to the keys' own names.
                          maxLength: 512
                          minLength: 1
                          nullable: true
                          type: string
                      required:
                      - configMap
                      type: object
                    maxItems: 32
                    nullable: true
                    type: array
                  git:
                    description: >-
                      The repository of a new session, and what to do with the task's changes. It is
                      laid over the harness's.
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
                        type: string
                      username:
                        description: The user name that goes with the token. Defaults to `x-access-token`.
                        maxLength: 256
                        minLength: 1
                        nullable: true
                        type: string
                    type: object
                  handoffFrom:
                    description: >-
                      The name of a task, or the id of a response, to take over from once it has
                      ended, however it ended. This task starts a new session on `harness`, with those
                      files and a summary of the work.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  harness:
                    description: >-
                      The name of a Harness in this namespace. The task waits for it to exist.
                      Defaults to the harness of the continued session, or else to the namespace's default.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  input:
                    description: >-
                      The prompt. With `needs` it can quote those tasks, as in `{{ tasks.NAME.output
                      }}`.
                    maxLength: 1048576
                    nullable: true
                    type: string
                  instructions:
                    description: Guidance that is added to the system prompt for this task only.
                    maxLength: 262144
                    nullable: true
                    type: string
                  maxStep:
                    description: >-
                      How many rounds of tool calls the task may make. Defaults to the harness's
                      number.
                    format: uint32
                    maximum: 2147483647.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  memory:
                    description: >-
                      The id of the session's default memory, in place of its harness's. The
                      harness's agent must have been granted it.
                    maxLength: 64
                    minLength: 1
                    nullable: true
                    type: string
                  metadata:
                    additionalProperties:
                      type: string
                    description: >-
                      Texts of your own for the response's `metadata`, by which sessions can be found
                      and usage counted.
                    maxProperties: 32
                    nullable: true
                    type: object
                  mode:
                    description: >-
                      How to follow on from `continues`. Continue, the default, runs in the same
                      session. Branch runs in a new one, with the files and conversation as they were then.
                      Resume finishes an interrupted task, with any `input` as a note.
                    enum:
                    - Continue
                    - Branch
                    - Resume
                    - null
                    nullable: true
                    type: string
                  model:
                    description: The model. Defaults to the harness's.
                    maxLength: 256
                    minLength: 1
                    nullable: true
                    type: string
                  needs:
                    description: >-
                      The names of tasks, in any session, that must end before this one starts. One
                      that ends on a question counts as running until the task that answers it has ended.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 64
                    minItems: 1
                    nullable: true
                    type: array
                  notify:
                    description: Webhooks that hear of its end, besides those of its harness.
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
                          type: string
                      required:
                      - secretRef
                      - url
                      type: object
                    maxItems: 8
                    nullable: true
                    type: array
                  onlyIf:
                    description: "How the tasks in `needs` must have ended for this one to run: Completed, the default, for all of them; Failed for at least one that failed or was incomplete; or Ended for anyhow. If it is set, it also applies to `continues` and `handoffFrom`."
                    enum:
                    - Completed
                    - Failed
                    - Ended
                    - null
                    nullable: true
                    type: string
                  outputSchema:
                    description: A JSON schema that the final answer must fit.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  timeoutSeconds:
                    description: How long the task may run once it has a Pod. Defaults to the harness's time.
                    format: uint32
                    maximum: 604800.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  ttlSecondsAfterFinished:
                    description: >-
                      Deletes this resource that long after the task ends. Leave it unset under
                      GitOps, which would create the task again and so rerun it.
                    format: uint32
                    maximum: 2147483647.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  uploads:
                    description: More files for the workspace, which were uploaded through the API.
                    items:
                      properties:
                        id:
                          description: The file's id.
                          maxLength: 128
                          minLength: 1
                          type: string
                        image:
                          description: Also shows it to the model as a picture.
                          nullable: true
                          type: boolean
                      required:
                      - id
                      type: object
                    maxItems: 256
                    nullable: true
                    type: array
                  user:
                    description: >-
                      The end user that the task is for. A new session belongs to them, and on base
                      builtin each has a memory of their own. Defaults to the user of the task that it
                      follows.
                    maxLength: 256
                    minLength: 1
                    nullable: true
                    type: string
                type: object
            required:
            - template
            type: object
            x-kubernetes-validations:
            - message: set either items or itemsFrom
              rule: has(self.items) != has(self.itemsFrom)
            - message: the items are immutable; create a new batch instead
              rule: "has(self.items) ? has(oldSelf.items) && self.items == oldSelf.items : has(oldSelf.itemsFrom) && has(self.itemsFrom) && self.itemsFrom == oldSelf.itemsFrom"
            - message: a cancel cannot be taken back
              rule: "!has(oldSelf.cancel) || !oldSelf.cancel || (has(self.cancel) && self.cancel)"
          status:
            description: How far the batch has come.
            nullable: true
            properties:
              active:
                default: 0
                description: The items whose task has not ended.
                format: int64
                type: integer
              cancelled:
                default: 0
                description: The items that were cancelled, or whose task was deleted before it ended.
                format: int64
                type: integer
              completed:
                default: 0
                description: The items whose task completed.
                format: int64
                type: integer
              conditions:
                default: []
                description: "`Succeeded`, which is Unknown while the batch is pending or running. `Reconciling` and `Stalled` follow kstatus."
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
              costUSD:
                default: 0.0
                description: What they cost in US dollars, as far as the platform has prices.
                format: double
                type: number
              failed:
                default: 0
                description: The items whose last task failed or was incomplete.
                format: int64
                type: integer
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                nullable: true
                type: integer
              phase:
                description: >-
                  Pending, Running, Suspended, Completed, Failed or Cancelled. An edit can make a
                  failed batch go on.
                enum:
                - Pending
                - Running
                - Suspended
                - Completed
                - Failed
                - Cancelled
                - null
                nullable: true
                type: string
              total:
                default: 0
                description: How many items there are, once they have been read.
                format: int64
                type: integer
              totalTokens:
                default: 0
                description: The tokens of all its tasks.
                format: int64
                type: integer
              updateTime:
                description: >-
                  When this status was written. The counts of a large batch are written about
                  once for each hundredth of it.
                format: date-time
                nullable: true
                type: string
              waiting:
                default: 0
                description: The items that have no task yet, or are to get another.
                format: int64
                type: integer
            type: object
        required:
        - spec
        title: HarnessBatch
        type: object
        x-kubernetes-validations:
        - message: the name can have at most 63 characters, since it is the value of a label
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
