{{- $annotations := deepCopy (.Values.service.annotations | default dict) -}}
{{- if and .Values.ingress.enabled .Values.ingress.gkeBackendConfig -}}
  {{- $annotations = merge $annotations (dict "cloud.google.com/backend-config" (dict "default" (include "uhp.name" .) | toJson)) -}}
{{- end -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "uhp.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "uhp.labels" . | nindent 4 }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "uhp.selector" . | nindent 4 }}
  ports:
    {{- if .Values.tls.secretName }}
    - name: https
      port: {{ .Values.service.tlsPort }}
      targetPort: https
      appProtocol: https
    {{- end }}
    {{- if include "uhp.servesPlain" . }}
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
      {{- if and .Values.service.nodePort (ne .Values.service.type "ClusterIP") }}
      nodePort: {{ .Values.service.nodePort }}
      {{- end }}
    {{- end }}
---
# A Service of its own, so that exposing the API never exposes the broker or the metrics.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "uhp.name" . }}-broker
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "uhp.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "uhp.selector" . | nindent 4 }}
  ports:
    - name: broker
      port: 8443
      targetPort: broker
    - name: metrics
      port: 9090
      targetPort: metrics
