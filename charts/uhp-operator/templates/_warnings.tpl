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

{{- $seen := list -}}
{{- $hostLists := dict "tenantDefaults" .Values.tenantDefaults.allowedHosts -}}
{{- range $tenant := .Values.tenants -}}
  {{- $where := printf "The tenant '%s'" $tenant.namespace -}}
  {{- if has $tenant.namespace $seen -}}
    {{- $warnings = append $warnings (printf "%s is listed twice, so its objects are rendered twice. Merge the entries." $where) -}}
  {{- end -}}
  {{- $seen = append $seen $tenant.namespace -}}
  {{- $_ := set $hostLists $where $tenant.allowedHosts -}}
  {{- if hasKey ($tenant.defaultHarness | default dict) "spec" -}}
    {{- $warnings = append $warnings (printf "%s has defaultHarness.spec, which has no effect. Its fields go directly under defaultHarness." $where) -}}
  {{- end -}}
  {{- range $roles := pick $tenant "access" "apiAccess" -}}
    {{- range $subjects := $roles -}}
      {{- range $subjects -}}
        {{- if not (has .kind (list "User" "Group" "ServiceAccount")) -}}
          {{- $warnings = append $warnings (printf "%s has a subject of kind '%v', and Kubernetes knows only User, Group and ServiceAccount." $where .kind) -}}
        {{- end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- range $where, $hosts := $hostLists -}}
  {{- range $hosts -}}
    {{- if contains "/" . -}}
      {{- $warnings = append $warnings (printf "%s has '%s' in allowedHosts, which matches nothing. Name the host alone, without a scheme or a path." $where .) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- toYaml $warnings -}}
{{- end -}}

{{/* The tenants that the installed release has and these values lack, as a YAML list. */}}
{{- define "uhp.droppedTenants" -}}
{{- $installed := lookup "v1" "ConfigMap" .Release.Namespace (printf "%s-tenants" (include "uhp.name" .)) -}}
{{- $dropped := list -}}
{{- range (dig "data" "tenants.yaml" "" $installed | fromYaml).tenants }}{{ $dropped = append $dropped .namespace }}{{ end -}}
{{- range .Values.tenants }}{{ $dropped = without $dropped .namespace }}{{ end -}}
{{- toYaml $dropped -}}
{{- end -}}
