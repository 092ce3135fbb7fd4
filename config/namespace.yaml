apiVersion: v1
kind: Namespace
metadata:
  name: uhp-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
