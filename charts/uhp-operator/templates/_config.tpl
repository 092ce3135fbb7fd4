{{/* The operator's configuration file. */}}
{{- define "uhp.config" -}}
{{- $bases := dict -}}
{{- range $name, $base := .Values.bases -}}
  {{- if dig "enabled" true $base -}}
    {{- $image := include "uhp.image" (dict "root" $ "repository" (print "uhp-" $name) "override" $base.image) -}}
    {{- $_ := set $bases $name (merge (dict "image" $image "env" ($base.env | default dict)) (omit $base "enabled" "image" "env")) -}}
  {{- end -}}
{{- end -}}
{{- $service := printf "http://%s.%s.svc:%v" (include "uhp.name" .) .Release.Namespace .Values.service.port -}}
{{- $api := merge (dict "publicUrl" (.Values.api.publicUrl | default $service)) .Values.api -}}
{{- $sessions := deepCopy .Values.sessions -}}
{{- if not $sessions.pod.runAsUser -}}
  {{- $_ := unset $sessions.pod "runAsUser" -}}
{{- end -}}
{{- /* Kubernetes takes `cpu: 2`, but the operator reads quantities as strings. */ -}}
{{- range $quantities := $sessions.pod.resources -}}
  {{- range $resource, $quantity := $quantities -}}
    {{- $_ := set $quantities $resource (toJson $quantity | trimAll "\"") -}}
  {{- end -}}
{{- end -}}
version: 1
brokerUrl: https://{{ include "uhp.name" . }}-broker.{{ .Release.Namespace }}.svc:8443
identitySecret: {{ include "uhp.identitySecret" . }}
ledgerPath: /var/lib/uhp-operator/ledger.db
blobsPath: /var/lib/uhp-operator/blobs
{{ pick .Values "tenants" | toYaml }}
{{ pick .Values "providers" | toYaml }}
{{ dict "bases" $bases | toYaml }}
{{ pick .Values "events" "tasks" "retention" | toYaml }}
{{ dict "api" $api | toYaml }}
{{ dict "sessions" $sessions | toYaml }}
{{- end -}}
