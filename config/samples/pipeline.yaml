# Three steps on harness.yaml, each in a session of its own. The last runs only if one before it fails.
apiVersion: uhp-operator.dev/v1alpha1
kind: HarnessTask
metadata:
  name: choose-topic
spec:
  harness: reviewer
  input: Choose a module of Python's standard library that deserves a tutorial.
  outputSchema:
    type: object
    required: [module]
    properties:
      module: {type: string}
---
apiVersion: uhp-operator.dev/v1alpha1
kind: HarnessTask
metadata:
  name: write-tutorial
spec:
  harness: reviewer
  needs: [choose-topic]
  input: Write tutorial.md on the module {{ tasks.choose-topic.structuredOutput.module }}.
---
apiVersion: uhp-operator.dev/v1alpha1
kind: HarnessTask
metadata:
  name: explain-failure
spec:
  harness: reviewer
  needs: [write-tutorial]
  onlyIf: Failed
  input: "Say in one sentence what went wrong: {{ tasks.write-tutorial.message }}"
