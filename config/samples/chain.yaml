# Two turns of one session. The second waits for the first, and shares its workspace and history.
apiVersion: uhp-operator.dev/v1alpha1
kind: HarnessTask
metadata:
  name: write-parser
spec:
  harness: reviewer
  input: Write duration.py, which turns text such as "1h30m" into seconds.
---
apiVersion: uhp-operator.dev/v1alpha1
kind: HarnessTask
metadata:
  name: add-tests
spec:
  harness: reviewer
  continues: write-parser
  input: Now add tests, and run them.
