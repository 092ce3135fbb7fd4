apiVersion: uhp-operator.dev/v1alpha1
kind: Harness
metadata:
  name: reviewer
spec:
  base: claude-code
  defaultModel: claude-sonnet-4-6
  systemPrompt: Review for correctness first.
  maxStep: 40
  timeoutSeconds: 1800
