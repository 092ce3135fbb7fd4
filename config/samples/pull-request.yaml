# Needs the Secret "github", with a token under "token" and the label uhp-operator.dev/use=harness.
apiVersion: uhp-operator.dev/v1alpha1
kind: Harness
metadata:
  name: maintainer
spec:
  base: builtin
  git:
    url: https://github.com/example/shop.git
    secretRef: {name: github, key: token}
  egress:
    hosts: [packages.example.com]
  budget:
    task: {tokens: 5000000}
---
apiVersion: uhp-operator.dev/v1alpha1
kind: HarnessTask
metadata:
  name: fix-totals
spec:
  harness: maintainer
  input: Fix the rounding of order totals, and run the tests.
  git:
    pullRequest: {title: Fix the rounding of order totals, draft: true}
