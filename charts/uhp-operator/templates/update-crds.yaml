{{- if .Values.crds.update -}}
{{- $name := printf "%s-crds" (include "uhp.name" .) -}}
{{- $clusterName := printf "%s-%s" $name .Release.Namespace -}}
{{- $hook := dict "helm.sh/hook" "pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  annotations: {{ toJson $hook }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterName }}
  annotations: {{ toJson $hook }}
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - harnesses.uhp-operator.dev
      - harnesstasks.uhp-operator.dev
      - harnessbatches.uhp-operator.dev
      - harnesstriggers.uhp-operator.dev
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterName }}
  annotations: {{ toJson $hook }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterName }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  annotations: {{ merge (dict "helm.sh/hook-weight" "1") $hook | toJson }}
spec:
  backoffLimit: 2
  template:
    metadata:
      # A mesh's proxy would never exit, and so neither would the Job.
      labels: {sidecar.istio.io/inject: "false"}
      annotations: {linkerd.io/inject: disabled}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "uhp.podSettings" . | nindent 6 }}
      containers:
        - name: update-crds
          image: {{ include "uhp.operatorImage" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [update-crds]
          {{- include "uhp.containerSettings" . | nindent 10 }}
{{- end }}
