{{/* The Grafana dashboard's JSON, with the panels of monitoring/panels.yaml in two columns. */}}
{{- define "uhp.dashboard" -}}
{{- $source := dict "type" "prometheus" "uid" "${source}" -}}
{{- $panels := list -}}
{{- range $index, $panel := (.Files.Get "monitoring/panels.yaml" | fromYaml).panels -}}
  {{- $targets := list -}}
  {{- range $legend, $query := $panel.queries -}}
    {{- $targets = append $targets (dict "refId" (print "Q" (len $targets)) "expr" $query "legendFormat" $legend) -}}
  {{- end -}}
  {{- $place := dict "w" 12 "h" 8 "x" (mul (mod $index 2) 12) "y" (mul (div $index 2) 8) -}}
  {{- $fields := dict "defaults" (dict "unit" $panel.unit "min" 0) "overrides" list -}}
  {{- $panels = append $panels (dict "id" (add1 $index) "type" "timeseries" "title" $panel.title "datasource" $source "gridPos" $place "fieldConfig" $fields "targets" $targets) -}}
{{- end -}}
{{- $tenant := dict "name" "tenant" "type" "query" "datasource" $source "query" "label_values(uhp_max_pods, tenant)" "refresh" 2 "multi" true "includeAll" true -}}
{{- $variables := list (dict "name" "source" "type" "datasource" "query" "prometheus") $tenant -}}
{{- dict "uid" "uhp-operator" "title" "uhp-operator" "schemaVersion" 39 "refresh" "30s" "time" (dict "from" "now-3h" "to" "now") "templating" (dict "list" $variables) "panels" $panels | toJson -}}
{{- end -}}
