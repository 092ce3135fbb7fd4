# A pull request in each of three repositories, two at a time. Follow it with: uhpctl batches watch upgrade-python
# Needs the Secret "github", with a token under "token" and the label uhp-operator.dev/use=harness.
apiVersion: uhp-operator.dev/v1alpha1
kind: Harness
metadata:
  name: migrator
spec:
  base: builtin
  git:
    repositories: ["https://github.com/example/*"]
    secretRef: {name: github, key: token}
---
apiVersion: uhp-operator.dev/v1alpha1
kind: HarnessBatch
metadata:
  name: upgrade-python
spec:
  items:
    - {name: shop}
    - {name: billing}
    - {name: search}
  parallelism: 2
  maxFailures: 2
  budget: {tokens: 20000000}
  template:
    harness: migrator
    input: Move {{ item.name }} to Python 3.13, and run its tests.
    git:
      url: https://github.com/example/{{ item.name }}.git
      pullRequest: {title: Move to Python 3.13}
