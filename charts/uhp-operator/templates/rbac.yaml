{{- $secrets := list .Values.tls.secretName | compact -}}
{{- range append (values .Values.providers) .Values.search -}}
  {{- with .secretRef -}}
    {{- $secrets = append $secrets .name -}}
  {{- end -}}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "uhp.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "uhp.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "uhp.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "uhp.labels" . | nindent 4 }}
rules:
  # For the tenants. RBAC cannot limit a watch by label.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
  # For the identity Secret. RBAC cannot limit creation by name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "uhp.identitySecret" . }}]
    verbs: [get]
  {{- if .Values.postgres.secretRef }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "uhp.name" . }}]
    verbs: [get, list, watch, update]
  {{- end }}
  {{- /* An empty list of names would grant every Secret. */}}
  {{- with $secrets }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: {{ uniq . | sortAlpha | toJson }}
    verbs: [list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "uhp.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "uhp.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "uhp.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "uhp.name" . }}
    namespace: {{ .Release.Namespace | quote }}
