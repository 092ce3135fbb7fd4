# A task for equipped-harness.yaml, which ends on a request for approval. Read the call before you
# apply approval-answer.yaml:
#
#   kubectl get harnesstask draft-notes -o 'jsonpath={.status.inputRequest.prompt}'
apiVersion: uhp-operator.dev/v1alpha1
kind: HarnessTask
metadata:
  name: draft-notes
spec:
  harness: release-manager
  input: Write an empty template for release notes to NOTES.md.
