{{- if and .Values.ingress.enabled .Values.ingress.gkeBackendConfig }}
# GKE's Ingress ends every response after 30 seconds, whatever it carries.
apiVersion: cloud.google.com/v1
kind: BackendConfig
metadata:
  name: {{ include "uhp.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "uhp.labels" . | nindent 4 }}
spec:
  timeoutSec: 86400
{{- end }}
