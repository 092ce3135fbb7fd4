{{- $operator := dict
  "namespaceSelector" (dict "matchLabels" (dict "kubernetes.io/metadata.name" .Release.Namespace))
  "podSelector" (dict "matchLabels" (include "uhp.selector" . | fromYaml)) }}
{{- range .Values.tenants }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "uhp.name" $ }}-sessions
  namespace: {{ quote .namespace }}
  labels:
    {{- include "uhp.labels" $ | nindent 4 }}
  annotations:
    {{- /* Session Pods outlive their tenant's removal by their grace period. So to turn the policy off, it is made to select none. */}}
    helm.sh/resource-policy: keep
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: {{ ternary "uhp-session" "uhp-no-pod" $.Values.networkPolicy.enabled }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        {{- list $operator | toYaml | nindent 8 }}
      ports: [{protocol: TCP, port: 7070}]
  egress:
    - to:
        {{- list $operator | toYaml | nindent 8 }}
      ports: [{protocol: TCP, port: 8443}]
    - to:
        {{- toYaml $.Values.networkPolicy.dns | nindent 8 }}
      ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
    {{- with $.Values.networkPolicy.extraEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
