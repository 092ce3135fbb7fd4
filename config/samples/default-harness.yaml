# For the tasks that name no harness. The chart makes one like it, and the Kustomize install does not.
apiVersion: uhp-operator.dev/v1alpha1
kind: Harness
metadata:
  name: general
  annotations:
    uhp-operator.dev/default: "true"
spec:
  base: builtin
