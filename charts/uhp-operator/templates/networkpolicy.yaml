{{- range include "uhp.tenants" . | fromYamlArray }}
{{- include "uhp.tenant.networkPolicy" . }}
{{- end }}
