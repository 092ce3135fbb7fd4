{{- /* Without a provider it could not become ready, and `helm install --wait` would fail. */ -}}
{{- if and .Values.defaultHarness.enabled .Values.providers }}
{{- range include "uhp.tenants" . | fromYamlArray }}
{{- $base := (include "uhp.tenant.harnessSpec" . | fromYaml).base }}
{{- if dig $base "enabled" (hasKey $.Values.bases $base) $.Values.bases }}
{{- include "uhp.tenant.harness" . }}
{{- end }}
{{- end }}
{{- end }}
