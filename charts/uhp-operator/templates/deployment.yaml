{{- $hasVolume := include "uhp.hasVolume" . -}}
{{- $isSeveral := gt (int .Values.replicas) 1 -}}
{{- if and $hasVolume $isSeveral -}}
  {{- fail "several replicas cannot share SQLite or a folder: set postgres.secretRef and blobs.url, or replicas=1" -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "uhp.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "uhp.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    {{- if $hasVolume }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- include "uhp.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "uhp.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        checksum/config: {{ include "uhp.config" . | sha256sum | quote }}
        {{- /* A mesh's proxy may carry the API. Session Pods are outside the mesh, and are told apart by their addresses. */}}
        {{- $pastMesh := dict
          "traffic.sidecar.istio.io/excludeInboundPorts" "8443" "traffic.sidecar.istio.io/excludeOutboundPorts" "7070"
          "config.linkerd.io/skip-inbound-ports" "8443" "config.linkerd.io/skip-outbound-ports" "7070" }}
        {{- mergeOverwrite $pastMesh (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "uhp.name" . }}
      # Their variables would start with UHP_, like the operator's own.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ include "uhp.drainSeconds" . | add 10 }}
      {{- include "uhp.podSettings" . | nindent 6 }}
      containers:
        - name: operator
          image: {{ include "uhp.operatorImage" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, --config, /etc/uhp-operator/config.yaml]
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - {name: POD_IPS, valueFrom: {fieldRef: {fieldPath: status.podIPs}}}
            {{- if dig "limits" "memory" nil (.Values.resources | default dict) }}
            - {name: UHP_MEMORY_LIMIT_BYTES, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
            {{- end }}
            {{- with .Values.postgres.secretRef }}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: UHP_POSTGRES_URL, valueFrom: {secretKeyRef: {{ toJson . }}}}
            {{- end }}
            {{- with dig "console" "clientSecretRef" nil .Values.auth.oidc }}
            - {name: UHP_OIDC_CLIENT_SECRET, valueFrom: {secretKeyRef: {{ toJson . }}}}
            {{- end }}
            - name: UHP_LOG
              value: {{ quote .Values.logLevel }}
            {{- if .Values.tracing.endpoint }}
            - name: OTEL_EXPORTER_OTLP_ENDPOINT
              value: {{ quote .Values.tracing.endpoint }}
            - name: OTEL_TRACES_SAMPLER
              value: parentbased_traceidratio
            - name: OTEL_TRACES_SAMPLER_ARG
              value: {{ quote .Values.tracing.sampleRatio }}
            {{- end }}
            {{- with .Values.proxy.url }}
            - {name: HTTPS_PROXY, value: {{ quote . }}}
            - {name: HTTP_PROXY, value: {{ quote . }}}
            {{- /* A workload identity's tokens must not go to the proxy. */}}
            {{- $identityHosts := "169.254.169.254,169.254.170.2,169.254.170.23,fd00:ec2::23,metadata.google.internal" }}
            - {name: NO_PROXY, value: {{ list $.Values.proxy.noProxy $identityHosts | compact | join "," | quote }}}
            {{- end }}
            {{- if .Values.trustedCA }}
            - {name: SSL_CERT_DIR, value: "/etc/ssl/certs:/etc/uhp-operator"}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.blobs.secretName }}
          envFrom: [{secretRef: {name: {{ quote . }}}}]
          {{- end }}
          ports:
            - name: http
              containerPort: 8080
            {{- if .Values.tls.secretName }}
            - name: https
              containerPort: 8444
            {{- end }}
            - name: broker
              containerPort: 8443
            - name: metrics
              containerPort: 9090
          # Before it listens, the operator waits for its predecessor's lock on SQLite, and migrates the ledger.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 180
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # There may be nowhere else to send traffic, so a slow moment must not cut it off.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 5
          {{- include "uhp.containerSettings" . | nindent 10 }}
          volumeMounts:
            - name: config
              mountPath: /etc/uhp-operator
              readOnly: true
            {{- if $hasVolume }}
            - name: data
              mountPath: /var/lib/uhp-operator
            {{- end }}
            - name: tmp
              mountPath: /tmp
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "uhp.name" . }}
        {{- if $hasVolume }}
        - name: data
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "uhp.name" .) }}
        {{- end }}
        - name: tmp
          emptyDir: {}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- toYaml .Values.topologySpreadConstraints | nindent 8 }}
      {{- else if $isSeveral }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "uhp.selector" $ | nindent 14 }}
        {{- end }}
      {{- end }}
