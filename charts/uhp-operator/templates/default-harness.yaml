{{- /* Without a provider it could not become ready, and `helm install --wait` would fail. */ -}}
{{- if and .Values.defaultHarness.enabled .Values.providers }}
{{- range .Values.tenants }}
{{- $spec := mergeOverwrite (deepCopy $.Values.defaultHarness.spec) (.defaultHarness | default dict) }}
{{- $engine := $spec.engine | default dict }}
{{- if and (eq $spec.base "builtin") (not (pick $engine "compressionRatio" "compressionMaxTokens" "compressionMaxMessages")) }}
{{- $_ := set $spec "engine" (merge $engine (dict "compressionRatio" 0.7 "compressionMaxMessages" 2000)) }}
{{- end }}
{{- if dig $spec.base "enabled" (hasKey $.Values.bases $spec.base) $.Values.bases }}
---
apiVersion: uhp-operator.dev/v1alpha1
kind: Harness
metadata:
  name: {{ $spec.base | quote }}
  namespace: {{ .namespace | quote }}
  labels:
    {{- include "uhp.labels" $ | nindent 4 }}
  annotations:
    uhp-operator.dev/default: "true"
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
