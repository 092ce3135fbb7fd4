# The Grafana dashboard's panels, in order. Each query is under its legend.
panels:
  - title: Tasks ended
    unit: ops
    queries:
      "{{outcome}} {{reason}}": sum by (outcome, reason) (rate(uhp_tasks_total{tenant=~"$tenant"}[$__rate_interval]))
  - title: Tasks now
    unit: short
    queries:
      "{{tenant}} active": sum by (tenant) (uhp_active_tasks{tenant=~"$tenant"})
      "{{tenant}} queued": sum by (tenant) (uhp_queued_tasks{tenant=~"$tenant"})
      "{{tenant}} refused": sum by (tenant) (increase(uhp_refused_tasks_total{tenant=~"$tenant"}[$__rate_interval]))
  - title: Time to first output
    unit: s
    queries:
      "{{base}} median": histogram_quantile(0.5, sum by (le, base) (rate(uhp_task_stage_seconds_bucket{stage="first_output"}[$__rate_interval])))
      "{{base}} p99": histogram_quantile(0.99, sum by (le, base) (rate(uhp_task_stage_seconds_bucket{stage="first_output"}[$__rate_interval])))
  - title: Time by stage, p95
    unit: s
    queries:
      "{{stage}}": histogram_quantile(0.95, sum by (le, stage) (rate(uhp_task_stage_seconds_bucket{stage!="end"}[$__rate_interval])))
  - title: Pods
    unit: short
    queries:
      "{{state}}": sum by (state) (uhp_pods{tenant=~"$tenant"})
      wanted warm: sum(uhp_wanted_warm_pods{tenant=~"$tenant"})
      limit: sum(uhp_max_pods{tenant=~"$tenant"})
  - title: Where tasks got their Pods
    unit: ops
    queries:
      "{{source}}": sum by (source) (rate(uhp_task_pods_total{tenant=~"$tenant"}[$__rate_interval]))
  - title: Tokens a second
    unit: short
    queries:
      "{{provider}} {{kind}}": sum by (provider, kind) (rate(uhp_tokens_total{tenant=~"$tenant"}[$__rate_interval]))
  - title: Model calls
    unit: ops
    queries:
      "{{provider}} {{result}}": sum by (provider, result) (rate(uhp_model_calls_total[$__rate_interval]))
  - title: UHP requests
    unit: reqps
    queries:
      "{{code}}": sum by (code) (rate(uhp_http_requests_total[$__rate_interval]))
  - title: Ledger commits
    unit: s
    queries:
      median: histogram_quantile(0.5, sum by (le) (rate(uhp_ledger_commit_seconds_bucket[$__rate_interval])))
      p99: histogram_quantile(0.99, sum by (le) (rate(uhp_ledger_commit_seconds_bucket[$__rate_interval])))
  - title: Kubernetes API requests
    unit: reqps
    queries:
      "{{method}}": sum by (method) (rate(uhp_kubernetes_requests_total[$__rate_interval]))
  - title: Repairs and errors
    unit: ops
    queries:
      log gaps repaired: sum(rate(uhp_log_gaps_repaired_total[$__rate_interval]))
      "{{kind}} reconcile errors": sum by (kind) (rate(uhp_reconcile_errors_total[$__rate_interval]))
