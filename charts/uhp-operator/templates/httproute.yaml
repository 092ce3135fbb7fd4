{{- with .Values.httpRoute }}
{{- if .enabled }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: {{ include "uhp.name" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "uhp.labels" $ | nindent 4 }}
spec:
  parentRefs: {{ .parentRefs | default nil | required "httpRoute.parentRefs is required" | toJson }}
  hostnames: [{{ required "httpRoute.host is required" .host | quote }}]
  rules:
    - backendRefs:
        - name: {{ include "uhp.name" $ }}
          port: {{ if include "uhp.servesPlain" $ }}{{ $.Values.service.port }}{{ else }}{{ $.Values.service.tlsPort }}{{ end }}
      # Zero is no limit. Envoy's default would cut every stream after 15 seconds.
      timeouts: {request: 0s, backendRequest: 0s}
{{- end }}
{{- end }}
