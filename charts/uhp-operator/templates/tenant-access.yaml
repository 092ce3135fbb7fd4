{{- $write := list "create" "update" "patch" "delete" -}}
{{- $writable := dict "viewer" list "runner" (list "harnesstasks") "admin" (list "harnesses" "harnesstasks") -}}
{{- range $tenant := .Values.tenants }}
{{- range $kind, $roles := pick $tenant "access" "apiAccess" }}
{{- range $role, $subjects := $roles }}
{{- $name := printf "%s-%s%s" (include "uhp.name" $) (ternary "" "api-" (eq $kind "access")) $role }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote $tenant.namespace }}
  labels:
    {{- include "uhp.labels" $ | nindent 4 }}
rules:
  {{- if eq $kind "apiAccess" }}
  # No such resource exists. Only the operator asks about it.
  - apiGroups: [uhp-operator.dev]
    resources: [uhproles]
    resourceNames: [{{ $role }}]
    verbs: [use]
  {{- else }}
  - apiGroups: [uhp-operator.dev]
    resources: [harnesses, harnesstasks]
    verbs: [get, list, watch]
  {{- with get $writable $role }}
  - apiGroups: [uhp-operator.dev]
    resources: {{ toJson . }}
    verbs: {{ toJson $write }}
  {{- end }}
  {{- if eq $role "admin" }}
  # To find out why a session's Pod does not start.
  - apiGroups: [""]
    resources: [pods, pods/log]
    verbs: [get, list, watch]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [get, list, watch]
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ quote $tenant.namespace }}
  labels:
    {{- include "uhp.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects: {{ toJson $subjects }}
{{- end }}
{{- end }}
{{- range $tenant.apiKeys }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ quote .name }}
  namespace: {{ quote $tenant.namespace }}
  labels:
    {{- include "uhp.labels" $ | nindent 4 }}
    uhp-operator.dev/use: api-key
data:
  {{- range $field, $value := omit . "name" }}
  {{ $field }}: {{ b64enc $value }}
  {{- end }}
{{- end }}
{{- end }}
