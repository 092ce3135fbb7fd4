{{- $defaults := dict "name" (include "uhp.name" .) "tenant" (merge (deepCopy .Values.capacity) (deepCopy .Values.tenantDefaults)) -}}
{{- $defaults = include "uhp.tenant.policy" $defaults | fromYaml -}}
{{- /* The previous release, which runs on during an upgrade, does not know these fields. */ -}}
{{- range $field := list "maxStorageBytes" "usageKeys" "allowedOrigins" -}}
  {{- if not (get $defaults $field) -}}
    {{- $_ := unset $defaults $field -}}
  {{- end -}}
{{- end -}}
{{- $tenants := list -}}
{{- range include "uhp.tenants" . | fromYamlArray -}}
  {{- $own := include "uhp.tenant.policy" . | fromYaml -}}
  {{- $policy := deepCopy $defaults -}}
  {{- /* Field by field, since merging would pass over an empty list or a zero. */ -}}
  {{- range $field, $value := omit $own "podLimits" -}}
    {{- $_ := set $policy $field $value -}}
  {{- end -}}
  {{- range $field, $value := $own.podLimits -}}
    {{- $_ := set $policy.podLimits $field $value -}}
  {{- end -}}
  {{- $tenants = append $tenants $policy -}}
{{- end -}}
# The operator watches it, so a change here needs no restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "uhp.name" . }}-tenants
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "uhp.labels" . | nindent 4 }}
data:
  tenants.yaml: |
    {{- dict "version" 1 "tenants" $tenants | toYaml | nindent 4 }}
  # For the tenants that have their own releases.
  defaults.yaml: |
    {{- dict "version" 1 "tenant" $defaults | toYaml | nindent 4 }}
  {{- with include "uhp.warnings" . | fromYamlArray }}
  # For `uhpctl doctor`.
  warnings.yaml: |
    {{- dict "version" 1 "warnings" . | toYaml | nindent 4 }}
  {{- end }}
