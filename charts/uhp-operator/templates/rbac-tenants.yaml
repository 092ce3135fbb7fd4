{{- range .Values.tenants }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "uhp.name" $ }}-tenant
  namespace: {{ quote .namespace }}
  labels:
    {{- include "uhp.labels" $ | nindent 4 }}
rules:
  - apiGroups: [uhp-operator.dev]
    resources: [harnesses]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [uhp-operator.dev]
    resources: [harnesstasks]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [uhp-operator.dev]
    resources: [harnesses/status, harnesstasks/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, services]
    verbs: [list, watch]
  # For input files, skills and mounts.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
  # For API keys. RBAC cannot limit a watch by label.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch{{ if $.Values.auth.manageKeys }}, create, delete{{ end }}]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # This Role owns the session Pods, so that they go when the operator loses the namespace.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles]
    resourceNames: [{{ include "uhp.name" $ }}-tenant]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "uhp.name" $ }}-tenant
  namespace: {{ quote .namespace }}
  labels:
    {{- include "uhp.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "uhp.name" $ }}-tenant
subjects:
  - kind: ServiceAccount
    name: {{ include "uhp.name" $ }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
