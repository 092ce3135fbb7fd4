{{- if gt (int .Values.replicas) 1 -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "uhp.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "uhp.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "uhp.selector" . | nindent 6 }}
{{- end }}
