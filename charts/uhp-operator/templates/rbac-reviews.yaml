{{- $reviews := .Values.auth.serviceAccounts.enabled -}}
{{- $readsRanges := ternary $reviews .Values.rbac.readClusterRanges (kindIs "invalid" .Values.rbac.readClusterRanges) -}}
{{- if or $reviews $readsRanges -}}
# The operator's only rights outside its own namespace and its tenants'.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "uhp.name" . }}-reviews
  labels:
    {{- include "uhp.labels" . | nindent 4 }}
rules:
  {{- if $reviews }}
  # To ask whose a token is, and what that one may do.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  {{- end }}
  {{- if $readsRanges }}
  # To learn which addresses are the cluster's own.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [servicecidrs]
    verbs: [list, watch]
  {{- end }}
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
