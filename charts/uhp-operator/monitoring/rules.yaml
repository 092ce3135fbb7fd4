# docs/monitoring.md has a section for each alert.
groups:
  - name: uhp-operator
    rules:
      - alert: UhpOperatorDown
        expr: absent(uhp_log_gaps_repaired_total)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No operator is being scraped, so UHP is likely down.
      - alert: UhpNoLeader
        expr: max(uhp_leader) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No replica leads, so no task gets a new Pod.
      - alert: UhpTasksFailing
        expr: >-
          sum by (tenant) (increase(uhp_tasks_total{outcome="failed"}[15m])) > 4
          and sum by (tenant) (rate(uhp_tasks_total{outcome="failed"}[15m])) / sum by (tenant) (rate(uhp_tasks_total[15m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of the tasks of {{ $labels.tenant }} fail.
      - alert: UhpCheckpointsFailing
        expr: sum by (tenant) (increase(uhp_tasks_total{reason=~"CheckpointFailed|RestoreFailed"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Sessions of {{ $labels.tenant }} cannot save or restore their files.
      - alert: UhpProviderFailing
        expr: >-
          sum by (provider) (rate(uhp_model_calls_total{result=~"throttled|failed|unreachable"}[10m]))
          / sum by (provider) (rate(uhp_model_calls_total[10m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a quarter of the calls to {{ $labels.provider }} fail or are throttled.
      - alert: UhpTasksQueued
        expr: max by (tenant) (uhp_queued_tasks) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Tasks of {{ $labels.tenant }} have been waiting for Pods for 15 minutes.
      - alert: UhpPoolShort
        expr: max by (tenant) (uhp_pods{state="warm"}) < max by (tenant) (uhp_wanted_warm_pods) / 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Under half of the warm Pods that {{ $labels.tenant }} wants are ready.
      - alert: UhpNetworkPolicyNotEnforced
        expr: min by (tenant) (uhp_network_isolated) == 0
        labels: {severity: warning}
        annotations:
          summary: Session Pods of {{ $labels.tenant }} can reach the network directly.
      - alert: UhpLedgerSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(uhp_ledger_commit_seconds_bucket[10m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Commits to the ledger are slow, and every stream with them.
      - alert: UhpStorageNearlyFull
        expr: max by (tenant) (uhp_storage_bytes) / max by (tenant) (uhp_max_storage_bytes > 0) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over nine tenths of the storage quota of {{ $labels.tenant }} are in use.
      - alert: UhpBudgetNearlySpent
        expr: max by (tenant, scope) (uhp_budget_spent_ratio) >= 0.8
        labels: {severity: warning}
        annotations:
          summary: Four fifths of a {{ $labels.scope }}'s budget in {{ $labels.tenant }} are spent.
      - alert: UhpTriggerPaused
        expr: max by (tenant) (uhp_paused_triggers) > 0
        labels: {severity: warning}
        annotations:
          summary: A trigger of {{ $labels.tenant }} has paused after repeated failures.
      - alert: UhpGarbageNotCollected
        expr: sum by (work) (increase(uhp_gc_errors_total[5m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The operator keeps failing to {{ $labels.work }}.
      - alert: UhpReconcileErrors
        expr: sum by (kind) (rate(uhp_reconcile_errors_total[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The operator keeps failing to reconcile {{ $labels.kind }} resources.
