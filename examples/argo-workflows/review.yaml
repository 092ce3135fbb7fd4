# Runs a HarnessTask as a step of an Argo Workflow, and passes its answer to the next step.
# The namespace must be a tenant, and have the harness of config/samples/harness.yaml.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: review-workflow
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: review-workflow
rules:
  - {apiGroups: [uhp-operator.dev], resources: [harnesstasks], verbs: [create, get, list, watch]}
  - {apiGroups: [argoproj.io], resources: [workflowtaskresults], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: review-workflow
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: review-workflow}
subjects:
  - {kind: ServiceAccount, name: review-workflow}
---
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: review
spec:
  serviceAccountName: review-workflow
  entrypoint: main
  templates:
    - name: main
      steps:
        - - name: draft
            template: agent
            arguments:
              parameters: [{name: input, value: Draft a checklist for reviewing a database migration.}]
        - - name: shorten
            template: agent
            arguments:
              parameters: [{name: input, value: "Cut this to five lines: {{steps.draft.outputs.parameters.answer}}"}]
    - name: agent
      inputs:
        parameters: [{name: input}]
      resource:
        action: create
        setOwnerReference: true
        successCondition: status.phase == Completed
        failureCondition: status.phase in (Failed, Incomplete, Cancelled)
        # As JSON, so that an answer's quotes and line ends stay inside the string.
        manifest: |
          apiVersion: uhp-operator.dev/v1alpha1
          kind: HarnessTask
          metadata:
            generateName: "{{workflow.name}}-"
          spec:
            harness: reviewer
            input: {{=toJson(inputs.parameters.input)}}
      outputs:
        parameters:
          - name: answer
            valueFrom: {jsonPath: "{.status.output}"}
