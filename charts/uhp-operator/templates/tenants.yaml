{{- $tenants := list -}}
{{- range $entry := .Values.tenants -}}
  {{- $policy := merge (deepCopy $.Values.capacity) (deepCopy $.Values.tenantDefaults) -}}
  {{- /* Field by field, since merging would pass over an empty list or a zero. */ -}}
  {{- range $field, $value := omit $entry "defaultHarness" "access" "apiAccess" "apiKeys" "podLimits" -}}
    {{- $_ := set $policy $field $value -}}
  {{- end -}}
  {{- range $field, $value := $entry.podLimits -}}
    {{- $_ := set $policy.podLimits $field $value -}}
  {{- end -}}
  {{- $_ := set $policy "role" (printf "%s-tenant" (include "uhp.name" $)) -}}
  {{- $most := dict -}}
  {{- range $resource, $quantity := $policy.podLimits.maxResources -}}
    {{- $_ := set $most $resource (toJson $quantity | trimAll "\"") -}}
  {{- end -}}
  {{- $_ := set $policy.podLimits "maxResources" $most -}}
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
  {{- with include "uhp.warnings" . | fromYamlArray }}
  # For `uhpctl doctor`.
  warnings.yaml: |
    {{- dict "version" 1 "warnings" . | toYaml | nindent 4 }}
  {{- end }}
