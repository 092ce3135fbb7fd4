{{- range include "uhp.tenants" . | fromYamlArray }}
{{- include "uhp.tenant.access" . }}
{{- end }}
