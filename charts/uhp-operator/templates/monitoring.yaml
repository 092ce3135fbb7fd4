{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "uhp.name" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (dict) .labels (include "uhp.labels" $ | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "uhp.selector" $ | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .interval | quote }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.rules }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "uhp.name" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (dict) .labels (include "uhp.labels" $ | fromYaml) | toYaml | nindent 4 }}
spec:
  {{- $rules := $.Files.Get "monitoring/rules.yaml" | fromYaml }}
  {{- range $rule := (first $rules.groups).rules }}
    {{- $_ := set $rule.annotations "runbook_url" (printf "%s#%s" $.Values.monitoring.rules.runbookUrl (lower $rule.alert)) }}
  {{- end }}
  {{- toYaml $rules | nindent 2 }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "uhp.name" $ }}-dashboard
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (dict) .labels (include "uhp.labels" $ | fromYaml) | toYaml | nindent 4 }}
data:
  uhp-operator.json: {{ include "uhp.dashboard" $ | quote }}
{{- end }}
{{- end }}
