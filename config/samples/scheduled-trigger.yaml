# Runs a task on harness.yaml every night. Try it with: uhpctl triggers run nightly-packages
apiVersion: uhp-operator.dev/v1alpha1
kind: HarnessTrigger
metadata:
  name: nightly-packages
spec:
  schedule:
    cron: "0 3 * * *"
    timeZone: Europe/Berlin
  template:
    harness: reviewer
    input: Today is {{ event.date }}. List the installed Python packages, and say which of them look out of date.
