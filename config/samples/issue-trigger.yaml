# Turns an issue that gets the label "agent" on Gitea into a pull request. Comments and reviews there continue the work.
# Needs the Secret "gitea" with the label uhp-operator.dev/use=harness: the bot's token under "token", and the
# webhook's secret under "webhook". Send the repositories' webhooks to the trigger's status.url, as JSON.
apiVersion: uhp-operator.dev/v1alpha1
kind: Harness
metadata:
  name: issue-fixer
spec:
  base: builtin
  git:
    repositories: ["https://gitea.example.com/example/*"]
    forge: Gitea
    secretRef: {name: gitea, key: token}
---
apiVersion: uhp-operator.dev/v1alpha1
kind: HarnessTrigger
metadata:
  name: fix-issues
spec:
  webhook:
    kind: Gitea
    secretRef: {name: gitea, key: webhook}
    filter: >-
      eventType == 'issues' && event.action in ['opened', 'label_updated'] &&
      event.issue.labels.exists(label, label.name == 'agent')
  template:
    harness: issue-fixer
    input: |
      Resolve issue {{ event.issue.number }}: {{ event.issue.title }}

      {{ event.issue.body }}
    git:
      url: "{{ event.repository.clone_url }}"
      pullRequest:
        title: "{{ event.issue.title }}"
