{{/*
Values that are probably mistakes, as a YAML list of sentences. They once installed without
complaint, so they still do, and the notes and `uhpctl doctor` name them.
*/}}
{{- define "uhp.warnings" -}}
{{- $warnings := list -}}

{{- $level := toString .Values.logLevel -}}
{{- if not (regexMatch "(?i)=|(^|,)(off|error|warn|info|debug|trace|[0-5])(,|$)" $level) -}}
  {{- $warnings = append $warnings (printf "logLevel is '%s', which is none of error, warn, info, debug and trace, so info is used." $level) -}}
{{- end -}}

{{- $offered := list -}}
{{- range .Values.providers }}{{ $offered = concat $offered .models }}{{ end -}}
{{- range $model := keys .Values.models | sortAlpha -}}
  {{- if not (has $model $offered) -}}
    {{- $warnings = append $warnings (printf "models has '%s', which no provider offers, so it applies only to a harness's own model of that name." $model) -}}
  {{- end -}}
{{- end -}}

{{- range $name, $base := .Values.bases -}}
  {{- if not (or $base.command ($.Files.Get (printf "bases/%s.yaml" $name))) -}}
    {{- $warnings = append $warnings (printf "bases has '%s', which is no included base and has no command, so it has no effect." $name) -}}
  {{- end -}}
{{- end -}}

{{- $defaultHosts := dict "where" "tenantDefaults" "hosts" .Values.tenantDefaults.allowedHosts -}}
{{- $warnings = concat $warnings (include "uhp.hostWarnings" $defaultHosts | fromYamlArray) -}}
{{- $seen := list -}}
{{- range .Values.tenants -}}
  {{- if has .namespace $seen -}}
    {{- $warnings = append $warnings (printf "The tenant '%s' is listed twice, and only its first entry counts. Merge the entries." .namespace) -}}
  {{- end -}}
  {{- $seen = append $seen .namespace -}}
  {{- $warnings = concat $warnings (include "uhp.tenant.warnings" . | fromYamlArray) -}}
{{- end -}}

{{- $warnings | default list | toYaml -}}
{{- end -}}

{{/* The tenants that the installed release has and these values lack, as a YAML list. */}}
{{- define "uhp.droppedTenants" -}}
{{- $installed := lookup "v1" "ConfigMap" .Release.Namespace (printf "%s-tenants" (include "uhp.name" .)) -}}
{{- $dropped := list -}}
{{- range (dig "data" "tenants.yaml" "" $installed | fromYaml).tenants }}{{ $dropped = append $dropped .namespace }}{{ end -}}
{{- range .Values.tenants }}{{ $dropped = without $dropped .namespace }}{{ end -}}
{{- toYaml $dropped -}}
{{- end -}}
