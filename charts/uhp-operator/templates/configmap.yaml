apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "uhp.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "uhp.labels" . | nindent 4 }}
data:
  config.yaml: |
    {{- include "uhp.config" . | nindent 4 }}
  {{- with .Values.trustedCA }}
  ca.pem: {{ toJson . }}
  {{- end }}
