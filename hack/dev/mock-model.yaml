# The scripted model. dev-up fills in the image.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mock-model
  namespace: uhp-mock
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: mock-model}
  template:
    metadata:
      labels: {app.kubernetes.io/name: mock-model}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: mock-model
          image: MOCK_MODEL_IMAGE
          command: [/opt/mcp/bin/python, -m, mock_model, --host, 0.0.0.0, "8080"]
          workingDir: /opt
          env: &env
            - name: MOCK_MODEL_KEY
              valueFrom:
                secretKeyRef: {name: mock-provider, key: key}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            tcpSocket: {port: http}
            periodSeconds: 1
            failureThreshold: 30
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
        - name: mcp
          image: MOCK_MODEL_IMAGE
          command: [/opt/mcp/bin/python, -m, mock_model.mcp_server]
          workingDir: /opt
          env: *env
          readinessProbe:
            tcpSocket: {port: 8081}
            periodSeconds: 1
            failureThreshold: 30
          securityContext: *confined
        - name: stand-ins
          image: MOCK_MODEL_IMAGE
          command: [/opt/mcp/bin/python, -m, mock_model.stand_ins]
          workingDir: /opt
          env: *env
          readinessProbe:
            tcpSocket: {port: 8082}
            periodSeconds: 1
            failureThreshold: 30
          securityContext: *confined
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: mock-model
  namespace: uhp-mock
spec:
  selector: {app.kubernetes.io/name: mock-model}
  ports:
    - {name: http, port: 8080, targetPort: http}
    - {name: mcp, port: 8081}
    - {name: stand-ins, port: 8082}
    - {name: proxy, port: 3128}
