# Approves the one call that approval.yaml ended on. The other answers are skip and reject.
apiVersion: uhp-operator.dev/v1alpha1
kind: HarnessTask
metadata:
  name: approve-notes
spec:
  continues: draft-notes
  answer: approve
