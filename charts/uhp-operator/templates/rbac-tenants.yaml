{{- range include "uhp.tenants" . | fromYamlArray }}
{{- include "uhp.tenant.operatorRole" . }}
{{- end }}
