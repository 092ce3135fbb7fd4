# Runs a task on harness.yaml every night. The Job fails unless the task completes, and its log has the answer.
# Replace registry.example.com, and try it with:
#
#   kubectl create job review-now --from cronjob/nightly-review
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly-review
automountServiceAccountToken: false
---
# Lets it run tasks through the API, and gives it nothing in Kubernetes.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly-review
rules:
  - {apiGroups: [uhp-operator.dev], resources: [uhproles], resourceNames: [runner], verbs: [use]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-review
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightly-review}
subjects:
  - {kind: ServiceAccount, name: nightly-review}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly-review
spec:
  schedule: "0 3 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A retry would be a second task, and would repeat what the first one did.
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: nightly-review
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: uhpctl
              image: registry.example.com/uhp-operator:0.1.0
              command: [uhpctl, run, --harness, reviewer]
              args: ["List the installed Python packages, and say which of them look out of date."]
              env:
                - {name: UHP_URL, value: "http://uhp-operator.uhp-system.svc:8080"}
                - {name: UHP_API_KEY_FILE, value: /var/run/uhp/token}
              volumeMounts:
                - {name: token, mountPath: /var/run/uhp, readOnly: true}
              resources:
                requests: {cpu: 10m, memory: 32Mi}
                limits: {memory: 128Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
          volumes:
            - name: token
              projected:
                sources:
                  - serviceAccountToken: {path: token, audience: uhp-operator}
