apiVersion: uhp-operator.dev/v1alpha1
kind: HarnessTask
metadata:
  name: hello
spec:
  harness: reviewer
  input: Which versions of git, Python and Node.js are installed?
