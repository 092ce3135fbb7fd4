{{- define "uhp.name" -}}
{{- include "uhp.nameOfRelease" .Release.Name -}}
{{- end -}}

{{/* What the templates in _tenant.tpl take, for each tenant, as a YAML list. Of two entries for one namespace, the first counts. */}}
{{- define "uhp.tenants" -}}
{{- $shared := dict
  "release" .Release.Name "name" (include "uhp.name" .) "namespace" .Release.Namespace "labels" (include "uhp.labels" .)
  "networkPolicy" .Values.networkPolicy "manageKeys" .Values.auth.manageKeys "defaultHarness" .Values.defaultHarness.spec -}}
{{- $tenants := list -}}
{{- $seen := dict -}}
{{- range .Values.tenants -}}
  {{- if not (hasKey $seen .namespace) -}}
    {{- $_ := set $seen .namespace true -}}
    {{- $tenants = append $tenants (set (deepCopy $shared) "tenant" .) -}}
  {{- end -}}
{{- end -}}
{{- toYaml $tenants -}}
{{- end -}}

{{- define "uhp.identitySecret" -}}
{{ include "uhp.name" . }}-identity
{{- end -}}

{{- define "uhp.selector" -}}
app.kubernetes.io/name: uhp-operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "uhp.labels" -}}
{{ include "uhp.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end -}}

{{/* Takes the root context, a repository's name and the value that overrides it. */}}
{{- define "uhp.image" -}}
{{- if .override -}}
{{ .override }}
{{- else -}}
{{- $image := .root.Values.image -}}
{{- $problem := printf "image.registry is required to name the image %s. No images are published: build them with `make images REGISTRY=<registry> PUSH=1`, then pass --set image.registry=<registry>" .repository -}}
{{ required $problem $image.registry | trimSuffix "/" }}/{{ .repository }}:{{ $image.tag | default .root.Chart.AppVersion }}
{{- end -}}
{{- end -}}

{{/* Not empty if the API is served without TLS. */}}
{{- define "uhp.servesPlain" -}}
{{- if or (not .Values.tls.secretName) .Values.tls.keepPlain }}true{{ end -}}
{{- end -}}

{{- define "uhp.url" -}}
{{- $service := printf "%s.%s.svc" (include "uhp.name" .) .Release.Namespace -}}
{{- if .Values.api.publicUrl }}{{ .Values.api.publicUrl }}
{{- else if .Values.ingress.enabled }}https://{{ .Values.ingress.host }}
{{- else if .Values.httpRoute.enabled }}https://{{ .Values.httpRoute.host }}
{{- else if .Values.tls.secretName }}https://{{ $service }}:{{ .Values.service.tlsPort }}
{{- else }}http://{{ $service }}:{{ .Values.service.port }}
{{- end -}}
{{- end -}}

{{/* Not empty if the ledger or the blobs are on a volume. */}}
{{- define "uhp.hasVolume" -}}
{{- if not (and .Values.postgres.secretRef .Values.blobs.url) }}true{{ end -}}
{{- end -}}

{{- define "uhp.drainSeconds" -}}
{{- if include "uhp.hasVolume" . }}{{ min 5 .Values.drainSeconds }}{{ else }}{{ int .Values.drainSeconds }}{{ end -}}
{{- end -}}

{{- define "uhp.operatorImage" -}}
{{- include "uhp.image" (dict "root" . "repository" "uhp-operator" "override" .Values.image.operator) | quote -}}
{{- end -}}
