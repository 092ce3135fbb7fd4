{{/* The operator's configuration file. */}}
{{- define "uhp.config" -}}
{{- $bases := dict -}}
{{- range $name, $base := .Values.bases -}}
  {{- if dig "enabled" true $base -}}
    {{- $image := include "uhp.image" (dict "root" $ "repository" (print "uhp-" $name) "override" $base.image) -}}
    {{- $profile := $.Files.Get (printf "bases/%s.yaml" $name) | fromYaml -}}
    {{- $profile = mergeOverwrite (dict "label" $name "adapter" "acp") $profile (omit $base "enabled") (dict "image" $image) -}}
    {{- range $field := list "command" "apis" -}}
      {{- $_ := required (printf "bases.%s.%s is required" $name $field) (get $profile $field) -}}
    {{- end -}}
    {{- $_ := set $bases $name $profile -}}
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
runnerImage: {{ include "uhp.image" (dict "root" . "repository" "uhp-operator" "override" .Values.image.operator) | quote }}
privateHosts: {{ .Values.privateHosts | default list | toJson }}
ledgerPath: /var/lib/uhp-operator/ledger.db
blobsPath: /var/lib/uhp-operator/blobs
{{- $tenants := list }}
{{- range .Values.tenants }}{{ $tenants = append $tenants (omit . "defaultHarness") }}{{ end }}
{{ dict "tenants" $tenants "capacity" .Values.capacity | toYaml }}
search: {{ .Values.search | default nil | toJson }}
{{ pick .Values "providers" | toYaml }}
{{ dict "bases" $bases | toYaml }}
{{ pick .Values "events" "tasks" "retention" | toYaml }}
{{ dict "api" $api | toYaml }}
{{ dict "sessions" $sessions | toYaml }}
{{- end -}}
