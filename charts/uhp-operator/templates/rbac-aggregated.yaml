{{- if .Values.rbac.aggregateToDefaultRoles -}}
# For people, through the built-in roles.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "uhp.name" . }}-view
  labels:
    {{- include "uhp.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [uhp-operator.dev]
    resources: [harnesses, harnesstasks, harnessbatches, harnesstriggers]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "uhp.name" . }}-edit
  labels:
    {{- include "uhp.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [uhp-operator.dev]
    resources: [harnesses, harnesstasks, harnessbatches, harnesstriggers]
    verbs: [create, update, patch, delete, deletecollection]
{{- end }}
