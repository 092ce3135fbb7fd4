{{- if eq .Values.tenant.namespace .Release.Namespace -}}
  {{- fail "install this chart in the operator's namespace, and not in the tenant's, which could then change its own limits" -}}
{{- end -}}
{{- $name := include "uhp.nameOfRelease" .Values.operatorRelease -}}
{{- $labels := dict
  "app.kubernetes.io/name" "uhp-tenant" "app.kubernetes.io/instance" .Release.Name
  "app.kubernetes.io/managed-by" .Release.Service "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version) | toYaml -}}
{{- $tenant := dict
  "tenant" .Values.tenant "release" .Values.operatorRelease "name" $name "namespace" .Release.Namespace "labels" $labels
  "networkPolicy" .Values.networkPolicy "manageKeys" .Values.auth.manageKeys "defaultHarness" .Values.defaultHarness.spec -}}
# The grant. The operator reads it only in its own namespace.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-tenants-{{ .Values.tenant.namespace }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
    uhp-operator.dev/tenant-of: {{ $name }}-tenants
data:
  tenant.yaml: |
    {{- dict "version" 1 "tenant" (include "uhp.tenant.policy" $tenant | fromYaml) | toYaml | nindent 4 }}
{{- include "uhp.tenant.operatorRole" $tenant }}
{{- include "uhp.tenant.networkPolicy" $tenant }}
{{- include "uhp.tenant.access" $tenant }}
{{- if .Values.defaultHarness.enabled }}
{{- include "uhp.tenant.harness" $tenant }}
{{- end }}
