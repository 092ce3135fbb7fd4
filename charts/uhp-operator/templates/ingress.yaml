{{- with .Values.ingress }}
{{- if .enabled }}
{{- $isPlain := include "uhp.servesPlain" $ }}
{{- /* Traefik, HAProxy and Envoy buffer nothing by default, and keep-alives outlast their idle timeouts. */}}
{{- $streaming := dict
  "nginx.ingress.kubernetes.io/proxy-buffering" "off"
  "nginx.ingress.kubernetes.io/proxy-request-buffering" "off"
  "nginx.ingress.kubernetes.io/proxy-body-size" "0"
  "nginx.ingress.kubernetes.io/proxy-read-timeout" "604800"
  "nginx.ingress.kubernetes.io/proxy-next-upstream" "off"
  "nginx.ingress.kubernetes.io/backend-protocol" (ternary "HTTP" "HTTPS" (not (empty $isPlain))) }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "uhp.name" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "uhp.labels" $ | nindent 4 }}
  annotations:
    {{- mergeOverwrite $streaming .annotations | toYaml | nindent 4 }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ required "ingress.host is required" .host | quote }}]
      {{- with .tlsSecretName }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "uhp.name" $ }}
                port: {name: {{ if $isPlain }}http{{ else }}https{{ end }}}
{{- end }}
{{- end }}
