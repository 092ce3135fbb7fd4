apiVersion: uhp-operator.dev/v1alpha1
kind: Harness
metadata:
  name: fixer
spec:
  base: builtin
  hitlEnabled: true
  pool: {warm: 1}
  engine:
    cacheControl: {ttl: 5m}
    permissionRules:
      - {toolName: bash, behavior: allow, pattern: "npm test*"}
