apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "uhp.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "uhp.labels" . | nindent 4 }}
spec:
  # The ledger is a SQLite file, which has one writer.
  replicas: 1
  strategy:
    type: Recreate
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
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "uhp.name" . }}
      # Their variables would start with UHP_, like the operator's own.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
        fsGroupChangePolicy: OnRootMismatch
        {{- range $field, $id := .Values.podSecurityContext }}
        {{- if $id }}
        {{ $field }}: {{ int64 $id }}
        {{- end }}
        {{- end }}
      containers:
        - name: operator
          image: {{ include "uhp.image" (dict "root" . "repository" "uhp-operator" "override" .Values.image.operator) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, --config, /etc/uhp-operator/config.yaml]
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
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
            - {name: NO_PROXY, value: {{ quote $.Values.proxy.noProxy }}}
            {{- end }}
            {{- if .Values.trustedCA }}
            - {name: SSL_CERT_DIR, value: "/etc/ssl/certs:/etc/uhp-operator"}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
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
          # Before it listens, the operator waits for its predecessor's lock on the ledger.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 180
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # With one replica there is nowhere else to send traffic, so a slow moment must not cut it off.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 5
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: /etc/uhp-operator
              readOnly: true
            - name: data
              mountPath: /var/lib/uhp-operator
            - name: tmp
              mountPath: /tmp
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "uhp.name" . }}
        - name: data
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "uhp.name" .) }}
        - name: tmp
          emptyDir: {}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
