{{/*
A tenant's objects, for the operator's chart and for uhp-tenant, which gets a copy from `make generate`.
Each template takes a dictionary:
  tenant                     an entry like those of `tenants`
  release, name, namespace   the operator's release, the prefix of its objects' names, and its namespace
  labels                     YAML, for the objects
  networkPolicy, manageKeys  as in the operator's values
  defaultHarness             the spec that the tenant's own is merged over
*/}}

{{/* Takes the operator's release. Short enough for the longest suffix to fit a Service's name. */}}
{{- define "uhp.nameOfRelease" -}}
{{- ternary . (printf "%s-uhp-operator" .) (contains "uhp-operator" .) | trunc 54 | trimSuffix "-" -}}
{{- end -}}

{{/* The fields that the operator reads, as YAML. */}}
{{- define "uhp.tenant.policy" -}}
{{- $policy := omit (deepCopy .tenant) "defaultHarness" "access" "apiAccess" "apiKeys" -}}
{{- $_ := set $policy "role" (printf "%s-tenant" .name) -}}
{{- /* Kubernetes takes `cpu: 2`, but the operator reads quantities as strings. */ -}}
{{- $most := dig "podLimits" "maxResources" dict $policy -}}
{{- range $resource, $quantity := $most -}}
  {{- $_ := set $most $resource (toJson $quantity | trimAll "\"") -}}
{{- end -}}
{{- toYaml $policy -}}
{{- end -}}

{{/* What the operator may do in the tenant's namespace. */}}
{{- define "uhp.tenant.operatorRole" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $.name }}-tenant
  namespace: {{ quote $.tenant.namespace }}
  labels:
    {{- $.labels | nindent 4 }}
rules:
  - apiGroups: [uhp-operator.dev]
    resources: [harnesses]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [uhp-operator.dev]
    resources: [harnesstasks, harnessbatches]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [uhp-operator.dev]
    resources: [harnesstriggers]
    verbs: [get, list, watch, patch]
  - apiGroups: [uhp-operator.dev]
    resources: [harnesses/status, harnesstasks/status, harnessbatches/status, harnesstriggers/status]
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
  # For input files, skills, mounts and batches' items.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
  # For API keys. RBAC cannot limit a watch by label.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch{{ if $.manageKeys }}, create, delete{{ end }}]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # This Role owns the session Pods, so that they go when the operator loses the namespace.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles]
    resourceNames: [{{ $.name }}-tenant]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $.name }}-tenant
  namespace: {{ quote $.tenant.namespace }}
  labels:
    {{- $.labels | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $.name }}-tenant
subjects:
  - kind: ServiceAccount
    name: {{ $.name }}
    namespace: {{ $.namespace | quote }}
{{- end }}

{{- define "uhp.tenant.networkPolicy" }}
{{- $operator := dict
  "namespaceSelector" (dict "matchLabels" (dict "kubernetes.io/metadata.name" .namespace))
  "podSelector" (dict "matchLabels" (dict "app.kubernetes.io/name" "uhp-operator" "app.kubernetes.io/instance" .release)) }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $.name }}-sessions
  namespace: {{ quote $.tenant.namespace }}
  labels:
    {{- $.labels | nindent 4 }}
  annotations:
    {{- /* Session Pods outlive their tenant's removal by their grace period. So to turn the policy off, it is made to select none. */}}
    helm.sh/resource-policy: keep
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: {{ ternary "uhp-session" "uhp-no-pod" $.networkPolicy.enabled }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        {{- list $operator | toYaml | nindent 8 }}
      ports: [{protocol: TCP, port: 7070}]
  egress:
    - to:
        {{- list $operator | toYaml | nindent 8 }}
      ports: [{protocol: TCP, port: 8443}]
    {{- if dig "allowDns" true $.networkPolicy }}
    - to:
        {{- toYaml $.networkPolicy.dns | nindent 8 }}
      ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
    {{- end }}
    {{- with $.networkPolicy.extraEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}

{{/* What its members may do, and its API keys. */}}
{{- define "uhp.tenant.access" }}
{{- $write := list "create" "update" "patch" "delete" -}}
{{- $writable := dict "viewer" list "runner" (list "harnesstasks" "harnessbatches") "admin" (list "harnesses" "harnesstasks" "harnessbatches" "harnesstriggers") -}}
{{- range $kind, $roles := pick $.tenant "access" "apiAccess" }}
{{- range $role, $subjects := $roles }}
{{- $name := printf "%s-%s%s" $.name (ternary "" "api-" (eq $kind "access")) $role }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote $.tenant.namespace }}
  labels:
    {{- $.labels | nindent 4 }}
rules:
  {{- if eq $kind "apiAccess" }}
  # No such resource exists. Only the operator asks about it.
  - apiGroups: [uhp-operator.dev]
    resources: [uhproles]
    resourceNames: [{{ $role }}]
    verbs: [use]
  {{- else }}
  - apiGroups: [uhp-operator.dev]
    resources: [harnesses, harnesstasks, harnessbatches, harnesstriggers]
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
  namespace: {{ quote $.tenant.namespace }}
  labels:
    {{- $.labels | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects: {{ toJson $subjects }}
{{- end }}
{{- end }}
{{- range $.tenant.apiKeys }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ quote .name }}
  namespace: {{ quote $.tenant.namespace }}
  labels:
    {{- $.labels | nindent 4 }}
    uhp-operator.dev/use: api-key
data:
  {{- range $field, $value := omit . "name" }}
  {{ $field }}: {{ b64enc $value }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The default harness's spec, as YAML. */}}
{{- define "uhp.tenant.harnessSpec" -}}
{{- $spec := mergeOverwrite (deepCopy .defaultHarness) (.tenant.defaultHarness | default dict) -}}
{{- $engine := $spec.engine | default dict -}}
{{- if and (eq $spec.base "builtin") (not (pick $engine "compressionRatio" "compressionMaxTokens" "compressionMaxMessages")) -}}
  {{- $_ := set $spec "engine" (merge $engine (dict "compressionRatio" 0.7 "compressionMaxMessages" 2000)) -}}
{{- end -}}
{{- toYaml $spec -}}
{{- end -}}

{{- define "uhp.tenant.harness" }}
{{- $spec := include "uhp.tenant.harnessSpec" . | fromYaml }}
---
apiVersion: uhp-operator.dev/v1alpha1
kind: Harness
metadata:
  name: {{ $spec.base | quote }}
  namespace: {{ .tenant.namespace | quote }}
  labels:
    {{- .labels | nindent 4 }}
  annotations:
    uhp-operator.dev/default: "true"
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}

{{/* Takes an entry alone. Gives its probable mistakes, as a YAML list of sentences. */}}
{{- define "uhp.tenant.warnings" -}}
{{- $where := printf "The tenant '%s'" .namespace -}}
{{- $warnings := include "uhp.hostWarnings" (dict "where" $where "hosts" .allowedHosts) | fromYamlArray -}}
{{- if hasKey (.defaultHarness | default dict) "spec" -}}
  {{- $warnings = append $warnings (printf "%s has defaultHarness.spec, which has no effect. Its fields go directly under defaultHarness." $where) -}}
{{- end -}}
{{- range $roles := pick . "access" "apiAccess" -}}
  {{- range $subjects := $roles -}}
    {{- range $subjects -}}
      {{- if not (has .kind (list "User" "Group" "ServiceAccount")) -}}
        {{- $warnings = append $warnings (printf "%s has a subject of kind '%v', and Kubernetes knows only User, Group and ServiceAccount." $where .kind) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- toYaml $warnings -}}
{{- end -}}

{{/* Takes `hosts`, which is a list of allowedHosts, and `where` it stands. */}}
{{- define "uhp.hostWarnings" -}}
{{- $warnings := list -}}
{{- range .hosts -}}
  {{- if contains "/" . -}}
    {{- $warnings = append $warnings (printf "%s has '%s' in allowedHosts, which matches nothing. Name the host alone, without a scheme or a path." $.where .) -}}
  {{- end -}}
{{- end -}}
{{- toYaml $warnings -}}
{{- end -}}
