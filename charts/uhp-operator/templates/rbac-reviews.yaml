{{- if .Values.auth.serviceAccounts.enabled -}}
# The operator's only rights outside its tenants: to ask whose a token is, and what that one may do.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "uhp.name" . }}-reviews
  labels:
    {{- include "uhp.labels" . | nindent 4 }}
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "uhp.name" . }}-reviews
  labels:
    {{- include "uhp.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "uhp.name" . }}-reviews
subjects:
  - kind: ServiceAccount
    name: {{ include "uhp.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
