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
{{- $api := merge (dict "publicUrl" (include "uhp.url" .)) .Values.api -}}
{{- $auth := dict -}}
{{- if .Values.auth.serviceAccounts.enabled -}}
  {{- $_ := set $auth "serviceAccountAudience" .Values.auth.serviceAccounts.audience -}}
{{- end -}}
{{- if .Values.auth.oidc.issuer -}}
  {{- $oidc := omit .Values.auth.oidc "console" -}}
  {{- with .Values.auth.oidc.console }}{{ $_ := set $oidc "console" (omit . "clientSecretRef") }}{{ end -}}
  {{- $_ := set $auth "oidc" $oidc -}}
{{- end -}}
{{- /* The operator would refuse to start. */ -}}
{{- range $model, $settings := .Values.models -}}
  {{- range $settings.fallbacks -}}
    {{- if not (dig . "models" list $.Values.providers | has $model) -}}
      {{- fail (printf "models.%s.fallbacks has '%s', which is no provider of that model" $model .) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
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
runnerImage: {{ include "uhp.operatorImage" . }}
privateHosts: {{ .Values.privateHosts | default list | toJson }}
{{- with .Values.privateRanges }}
privateRanges: {{ toJson . }}
{{- end }}
ledgerPath: /var/lib/uhp-operator/ledger.db
blobsPath: /var/lib/uhp-operator/blobs
{{- if .Values.postgres.secretRef }}
postgres: {urlVariable: UHP_POSTGRES_URL, lease: {{ include "uhp.name" . }}}
{{- end }}
{{- with .Values.blobs.url }}
blobsUrl: {{ quote . }}
{{- end }}
drainSeconds: {{ include "uhp.drainSeconds" . }}
tenantsConfigMap: {{ include "uhp.name" . }}-tenants
networkPolicy: {{ .Values.networkPolicy.enabled }}
trustedCA: {{ .Values.trustedCA | toJson }}
tls: {{ ternary .Values.tls nil (not (empty .Values.tls.secretName)) | toJson }}
{{ dict "auth" $auth | toYaml }}
search: {{ .Values.search | default nil | toJson }}
{{ pick .Values "providers" "models" | toYaml }}
{{ dict "bases" $bases | toYaml }}
{{ pick .Values "events" "tasks" "retention" "environments" | toYaml }}
{{ dict "api" $api | toYaml }}
{{ dict "sessions" $sessions | toYaml }}
{{- end -}}
