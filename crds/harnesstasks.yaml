# Generated from src/crd by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: harnesstasks.uhp-operator.dev
spec:
  group: uhp-operator.dev
  names:
    categories:
    - uhp
    kind: HarnessTask
    plural: harnesstasks
    shortNames:
    - uhpt
    - htask
    singular: harnesstask
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.harness
      name: Harness
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Succeeded")].reason
      name: Reason
      type: string
    - jsonPath: .status.usage.totalTokens
      name: Tokens
      type: integer
    - jsonPath: .status.usage.costUSD
      name: USD
      type: number
    - jsonPath: .status.activity.kind
      name: Activity
      priority: 1
      type: string
    - jsonPath: .status.activity.since
      name: Since
      priority: 1
      type: date
    - jsonPath: .status.model
      name: Model
      priority: 1
      type: string
    - jsonPath: .status.podName
      name: Pod
      priority: 1
      type: string
    - jsonPath: .status.responseId
      name: Response
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.git.pullRequestUrl
      name: Pull request
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "One turn of an agent: a prompt in, an answer out. It runs at most once."
        properties:
          spec:
            description: The work to do. Immutable, except `cancel`.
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
              cancel:
                description: >-
                  Set to true to stop the task and the commands that it started. Its output is
                  kept, and its session can be continued.
                nullable: true
                type: boolean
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
                      pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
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
                      x-kubernetes-validations:
                      - message: path must stay inside the workspace
                        rule: "!self.startsWith('/') && !('/' + self + '/').contains('/../')"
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
                x-kubernetes-validations:
                - message: input must not be blank
                  rule: self.trim() != ''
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
                      pattern: ^https?://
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
              responseId:
                description: >-
                  Set by the UHP server, in place of `input`, on the tasks that it creates. Their
                  input and output stay in the ledger.
                maxLength: 64
                nullable: true
                type: string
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
            x-kubernetes-validations:
            - message: input is required, except on the tasks that the UHP server creates
              rule: >-
                (has(self.input) || has(self.answer) || has(self.answerSecretRef) ||
                (has(self.mode) && self.mode == 'Resume')) != has(self.responseId)
            - message: handoffFrom needs harness, and cannot go with continues
              rule: "!has(self.handoffFrom) || (has(self.harness) && !has(self.continues))"
            - message: one of answer and answerSecretRef goes with continues, and without mode
              rule: "!(has(self.answer) || has(self.answerSecretRef)) || (has(self.continues) && !has(self.mode) && has(self.answer) != has(self.answerSecretRef))"
            - message: answerArguments and answerAlways need answer
              rule: has(self.answer) || !(has(self.answerArguments) || has(self.answerAlways))
            - message: mode needs continues
              rule: has(self.continues) || !has(self.mode)
            - message: onlyIf goes with needs, continues or handoffFrom
              rule: "!has(self.onlyIf) || has(self.needs) || has(self.continues) || has(self.handoffFrom)"
            - message: an answer cannot need the task that it answers, since it would wait for itself
              rule: "!(has(self.answer) || has(self.answerSecretRef)) || !has(self.needs) || !has(self.continues) || !(self.continues in self.needs)"
            - message: a cancel cannot be taken back
              rule: "!has(oldSelf.cancel) || !oldSelf.cancel || (has(self.cancel) && self.cancel)"
            - message: answer is immutable; create a new task instead
              rule: "has(self.answer) ? has(oldSelf.answer) && self.answer == oldSelf.answer : !has(oldSelf.answer)"
            - message: answerAlways is immutable; create a new task instead
              rule: "has(self.answerAlways) ? has(oldSelf.answerAlways) && self.answerAlways == oldSelf.answerAlways : !has(oldSelf.answerAlways)"
            - message: answerArguments is immutable; create a new task instead
              rule: "has(self.answerArguments) ? has(oldSelf.answerArguments) && self.answerArguments == oldSelf.answerArguments : !has(oldSelf.answerArguments)"
            - message: answerSecretRef is immutable; create a new task instead
              rule: "has(self.answerSecretRef) ? has(oldSelf.answerSecretRef) && self.answerSecretRef == oldSelf.answerSecretRef : !has(oldSelf.answerSecretRef)"
            - message: budget is immutable; create a new task instead
              rule: "has(self.budget) ? has(oldSelf.budget) && self.budget == oldSelf.budget : !has(oldSelf.budget)"
            - message: check is immutable; create a new task instead
              rule: "has(self.check) ? has(oldSelf.check) && self.check == oldSelf.check : !has(oldSelf.check)"
            - message: continues is immutable; create a new task instead
              rule: "has(self.continues) ? has(oldSelf.continues) && self.continues == oldSelf.continues : !has(oldSelf.continues)"
            - message: environment is immutable; create a new task instead
              rule: "has(self.environment) ? has(oldSelf.environment) && self.environment == oldSelf.environment : !has(oldSelf.environment)"
            - message: failIfBlocked is immutable; create a new task instead
              rule: "has(self.failIfBlocked) ? has(oldSelf.failIfBlocked) && self.failIfBlocked == oldSelf.failIfBlocked : !has(oldSelf.failIfBlocked)"
            - message: files is immutable; create a new task instead
              rule: "has(self.files) ? has(oldSelf.files) && self.files == oldSelf.files : !has(oldSelf.files)"
            - message: git is immutable; create a new task instead
              rule: "has(self.git) ? has(oldSelf.git) && self.git == oldSelf.git : !has(oldSelf.git)"
            - message: handoffFrom is immutable; create a new task instead
              rule: "has(self.handoffFrom) ? has(oldSelf.handoffFrom) && self.handoffFrom == oldSelf.handoffFrom : !has(oldSelf.handoffFrom)"
            - message: harness is immutable; create a new task instead
              rule: "has(self.harness) ? has(oldSelf.harness) && self.harness == oldSelf.harness : !has(oldSelf.harness)"
            - message: input is immutable; create a new task instead
              rule: "has(self.input) ? has(oldSelf.input) && self.input == oldSelf.input : !has(oldSelf.input)"
            - message: instructions is immutable; create a new task instead
              rule: "has(self.instructions) ? has(oldSelf.instructions) && self.instructions == oldSelf.instructions : !has(oldSelf.instructions)"
            - message: maxStep is immutable; create a new task instead
              rule: "has(self.maxStep) ? has(oldSelf.maxStep) && self.maxStep == oldSelf.maxStep : !has(oldSelf.maxStep)"
            - message: memory is immutable; create a new task instead
              rule: "has(self.memory) ? has(oldSelf.memory) && self.memory == oldSelf.memory : !has(oldSelf.memory)"
            - message: metadata is immutable; create a new task instead
              rule: "has(self.metadata) ? has(oldSelf.metadata) && self.metadata == oldSelf.metadata : !has(oldSelf.metadata)"
            - message: mode is immutable; create a new task instead
              rule: "has(self.mode) ? has(oldSelf.mode) && self.mode == oldSelf.mode : !has(oldSelf.mode)"
            - message: model is immutable; create a new task instead
              rule: "has(self.model) ? has(oldSelf.model) && self.model == oldSelf.model : !has(oldSelf.model)"
            - message: needs is immutable; create a new task instead
              rule: "has(self.needs) ? has(oldSelf.needs) && self.needs == oldSelf.needs : !has(oldSelf.needs)"
            - message: notify is immutable; create a new task instead
              rule: "has(self.notify) ? has(oldSelf.notify) && self.notify == oldSelf.notify : !has(oldSelf.notify)"
            - message: onlyIf is immutable; create a new task instead
              rule: "has(self.onlyIf) ? has(oldSelf.onlyIf) && self.onlyIf == oldSelf.onlyIf : !has(oldSelf.onlyIf)"
            - message: outputSchema is immutable; create a new task instead
              rule: "has(self.outputSchema) ? has(oldSelf.outputSchema) && self.outputSchema == oldSelf.outputSchema : !has(oldSelf.outputSchema)"
            - message: responseId is immutable; create a new task instead
              rule: "has(self.responseId) ? has(oldSelf.responseId) && self.responseId == oldSelf.responseId : !has(oldSelf.responseId)"
            - message: timeoutSeconds is immutable; create a new task instead
              rule: "has(self.timeoutSeconds) ? has(oldSelf.timeoutSeconds) && self.timeoutSeconds == oldSelf.timeoutSeconds : !has(oldSelf.timeoutSeconds)"
            - message: ttlSecondsAfterFinished is immutable; create a new task instead
              rule: "has(self.ttlSecondsAfterFinished) ? has(oldSelf.ttlSecondsAfterFinished) && self.ttlSecondsAfterFinished == oldSelf.ttlSecondsAfterFinished : !has(oldSelf.ttlSecondsAfterFinished)"
            - message: uploads is immutable; create a new task instead
              rule: "has(self.uploads) ? has(oldSelf.uploads) && self.uploads == oldSelf.uploads : !has(oldSelf.uploads)"
            - message: user is immutable; create a new task instead
              rule: "has(self.user) ? has(oldSelf.user) && self.user == oldSelf.user : !has(oldSelf.user)"
          status:
            description: What has become of the task.
            nullable: true
            properties:
              activity:
                description: >-
                  What it is doing, once it has run for 10 seconds. This, `steps` and `usage` are
                  at most a minute old while it runs.
                nullable: true
                properties:
                  detail:
                    description: >-
                      The start of the tool's arguments. Absent on the tasks that the UHP server
                      creates.
                    nullable: true
                    type: string
                  kind:
                    description: >-
                      Whether it sets up its workspace, waits for the model, runs a tool or its
                      check, or is finishing with a push and a checkpoint.
                    enum:
                    - waiting
                    - setup
                    - model
                    - tool
                    - check
                    - finishing
                    type: string
                  name:
                    description: The tool's name.
                    nullable: true
                    type: string
                  since:
                    description: When this began.
                    format: date-time
                    type: string
                required:
                - kind
                - since
                type: object
              artifactCount:
                description: How many files it made or changed in all.
                format: int64
                nullable: true
                type: integer
              artifacts:
                description: >-
                  The files that the task made or changed, up to 100 of them. Absent on the tasks
                  that the UHP server creates.
                items:
                  properties:
                    bytes:
                      description: Its size.
                      format: int64
                      type: integer
                    path:
                      description: Its path in the workspace.
                      type: string
                    url:
                      description: Where to download it, with one of the namespace's API keys.
                      type: string
                  required:
                  - bytes
                  - path
                  - url
                  type: object
                nullable: true
                type: array
              check:
                description: >-
                  How the last run of its check ended. Absent on the tasks that the UHP server
                  creates.
                nullable: true
                properties:
                  exitCode:
                    description: Absent if it did not start, or was killed.
                    format: int32
                    nullable: true
                    type: integer
                  output:
                    description: The last 4 KiB that it printed, without known secrets.
                    type: string
                  passed:
                    description: Whether it ended with exit code 0.
                    type: boolean
                  retries:
                    description: For a check, how many failures went back to the agent before this run.
                    format: int32
                    nullable: true
                    type: integer
                required:
                - output
                - passed
                type: object
              completionTime:
                description: When it ended.
                format: date-time
                nullable: true
                type: string
              conditions:
                default: []
                description: "`Succeeded`, which is Unknown until the task ends and whose reason says what it waits for or why it ended. `Reconciling` and `Stalled` follow kstatus."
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
              git:
                description: Where its changes were pushed.
                nullable: true
                properties:
                  branch:
                    description: The branch that was pushed.
                    type: string
                  commit:
                    description: Its commit.
                    type: string
                  pullRequestUrl:
                    description: The link to its pull request.
                    nullable: true
                    type: string
                required:
                - branch
                - commit
                type: object
              gitNote:
                description: >-
                  What else happened in its repository, such as that it changed nothing, or
                  changed files and pushed nothing.
                nullable: true
                type: string
              harness:
                description: The harness that runs the task.
                nullable: true
                type: string
              inputRequest:
                description: >-
                  The question that the task ended on. A task that continues this one gives the
                  `answer`. Absent on the tasks that the UHP server creates.
                nullable: true
                properties:
                  id:
                    description: Its id in UHP.
                    type: string
                  kind:
                    description: choice, confirm, free_text or secret.
                    type: string
                  options:
                    default: []
                    description: The answers that it takes, unless it takes any text.
                    items:
                      type: string
                    type: array
                  prompt:
                    description: >-
                      The question. For an approval it shows the call, of which the response has all
                      if it is cut here.
                    type: string
                required:
                - id
                - kind
                - prompt
                type: object
              model:
                description: The model that runs the task.
                nullable: true
                type: string
              notEnforced:
                description: A restriction of the harness that its Pod could not enforce.
                nullable: true
                type: string
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                nullable: true
                type: integer
              output:
                description: The final answer, cut to 4 KiB. Absent on the tasks that the UHP server creates.
                nullable: true
                type: string
              phase:
                description: >-
                  Pending, Running, or for good one of Completed, Incomplete (a budget ran out,
                  or it asked a question), Failed and Cancelled.
                enum:
                - Pending
                - Running
                - Completed
                - Incomplete
                - Failed
                - Cancelled
                - null
                nullable: true
                type: string
              podName:
                description: The session's Pod.
                nullable: true
                type: string
              refusals:
                description: The hosts and repositories that it was kept from, up to 32 of them.
                items:
                  properties:
                    reason:
                      description: Why it was refused.
                      type: string
                    target:
                      description: A host and a port, or a repository.
                      type: string
                  required:
                  - reason
                  - target
                  type: object
                nullable: true
                type: array
              repairs:
                description: >-
                  How requests that the model's provider refused were changed, so that the task
                  could go on.
                nullable: true
                type: string
              responseId:
                description: The task's id in UHP, where its whole output can be read and streamed.
                nullable: true
                type: string
              sessionId:
                description: The id of its session.
                nullable: true
                type: string
              setup:
                description: >-
                  How the harness's setup command ended, if it ran in this task. Absent on the
                  tasks that the UHP server creates.
                nullable: true
                properties:
                  exitCode:
                    description: Absent if it did not start, or was killed.
                    format: int32
                    nullable: true
                    type: integer
                  output:
                    description: The last 4 KiB that it printed, without known secrets.
                    type: string
                  passed:
                    description: Whether it ended with exit code 0.
                    type: boolean
                  retries:
                    description: For a check, how many failures went back to the agent before this run.
                    format: int32
                    nullable: true
                    type: integer
                required:
                - output
                - passed
                type: object
              startTime:
                description: When the task was given to its Pod.
                format: date-time
                nullable: true
                type: string
              stderr:
                description: >-
                  If it failed, the last that its agent wrote to standard error, without known
                  secrets.
                nullable: true
                type: string
              steps:
                description: How many of the model's answers have called tools.
                format: int64
                nullable: true
                type: integer
              usage:
                description: The tokens that the task has used, as the broker counted them.
                nullable: true
                properties:
                  cacheReadTokens:
                    description: Input tokens that were read from the provider's cache.
                    format: int64
                    type: integer
                  cacheWriteTokens:
                    description: Input tokens that were written to the provider's cache.
                    format: int64
                    type: integer
                  costUSD:
                    description: What they cost in US dollars, if the platform has a price for the model.
                    format: double
                    nullable: true
                    type: number
                  inputTokens:
                    description: Tokens sent to the model, cached ones included.
                    format: int64
                    type: integer
                  outputTokens:
                    description: Tokens that the model wrote, reasoning included.
                    format: int64
                    type: integer
                  totalTokens:
                    description: Input and output together.
                    format: int64
                    type: integer
                required:
                - cacheReadTokens
                - cacheWriteTokens
                - inputTokens
                - outputTokens
                - totalTokens
                type: object
            type: object
        required:
        - spec
        title: HarnessTask
        type: object
        x-kubernetes-validations:
        - message: a task cannot continue itself
          rule: "!has(self.spec.continues) || self.spec.continues != self.metadata.name"
        - message: a task cannot take over from itself
          rule: "!has(self.spec.handoffFrom) || self.spec.handoffFrom != self.metadata.name"
        - message: a task cannot need itself
          rule: "!has(self.spec.needs) || !(self.metadata.name in self.spec.needs)"
    selectableFields:
    - jsonPath: .spec.harness
    - jsonPath: .status.harness
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      status: {}
