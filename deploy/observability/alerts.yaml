# The objectives, and a section for each alert, are in docs/runbook.md.
# Installations are told apart by the target label `namespace`, which one alone does not need.
groups:
  - name: fathom
    # The alerts add up the recorded rates, and take each sample for a minute.
    interval: 1m
    rules:
      - record: namespace_code:fathom_queries:rate5m
        expr: |
          sum by (namespace, code) (rate(fathom_grpc_requests_total{grpc_method=~"Search|Grep|Locate|PackContext|Query|Outline|Map|Dependencies|ReadFile|ListFiles"}[5m]))
      - record: namespace:fathom_queries:rate5m
        expr: sum by (namespace) (namespace_code:fathom_queries:rate5m)
      - record: namespace:fathom_query_errors:rate5m
        expr: sum by (namespace) (namespace_code:fathom_queries:rate5m{code=~"UNAVAILABLE|INTERNAL|UNKNOWN|DATA_LOSS|DEADLINE_EXCEEDED"})

      - alert: FathomQueriesFailing
        expr: |
          sum_over_time(namespace:fathom_query_errors:rate5m[1h]) / sum_over_time(namespace:fathom_queries:rate5m[1h]) > 14.4 * 0.001
          and namespace:fathom_query_errors:rate5m / namespace:fathom_queries:rate5m > 14.4 * 0.001
          and 60 * sum_over_time(namespace:fathom_query_errors:rate5m[1h]) > 10
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Queries fail fast enough to use up a month's error budget in two days.
          runbook: docs/runbook.md#fathomqueriesfailing

      - alert: FathomErrorBudgetDraining
        expr: |
          sum_over_time(namespace:fathom_query_errors:rate5m[1d]) / sum_over_time(namespace:fathom_queries:rate5m[1d]) > 3 * 0.001
          and sum_over_time(namespace:fathom_query_errors:rate5m[2h]) / sum_over_time(namespace:fathom_queries:rate5m[2h]) > 3 * 0.001
          and 60 * sum_over_time(namespace:fathom_query_errors:rate5m[1d]) > 10
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Queries fail fast enough to use up a month's error budget in ten days.
          runbook: docs/runbook.md#fathomerrorbudgetdraining

      - alert: FathomGatewayFailing
        expr: |
          sum by (namespace) (rate(fathom_http_requests_total{code=~"5.."}[1h])) / sum by (namespace) (rate(fathom_http_requests_total[1h])) > 14.4 * 0.001
          and sum by (namespace) (rate(fathom_http_requests_total{code=~"5.."}[5m])) / sum by (namespace) (rate(fathom_http_requests_total[5m])) > 14.4 * 0.001
          and sum by (namespace) (increase(fathom_http_requests_total{code=~"5.."}[1h])) > 10
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: HTTP requests fail fast enough to use up a month's error budget in two days.
          runbook: docs/runbook.md#fathomgatewayfailing

      - alert: FathomRoleDown
        expr: group by (namespace, role) (max_over_time(fathom_ready[6h])) unless on (namespace, role) fathom_ready == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No replica of the role {{ $labels.role }} is ready.
          runbook: docs/runbook.md#fathomroledown

      - alert: FathomSearchSlow
        expr: |
          sum by (namespace) (rate(fathom_grpc_request_duration_seconds_bucket{grpc_method="Search", le="0.5"}[30m]))
            / sum by (namespace) (rate(fathom_grpc_request_duration_seconds_count{grpc_method="Search"}[30m])) < 0.95
          and sum by (namespace) (increase(fathom_grpc_request_duration_seconds_count{grpc_method="Search"}[30m])) > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of searches take longer than half a second.
          runbook: docs/runbook.md#fathomsearchslow

      - alert: FathomIndexStale
        expr: |
          max by (namespace) (fathom_index_stale_repositories{kind="fleet", older_than="1h"})
            / max by (namespace) (fathom_index_repositories{kind="fleet"}) > 0.01
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the fleets' repositories may be more than an hour behind.
          runbook: docs/runbook.md#fathomindexstale

      - alert: FathomRunsInterrupted
        expr: |
          sum by (namespace) (increase(fathom_runs_interrupted_total[1h]))
            / (sum by (namespace) (increase(fathom_runs_interrupted_total[1h])) + sum by (namespace) (increase(fathom_runs_total[1h]))) > 0.05
          and sum by (namespace) (increase(fathom_runs_interrupted_total[1h])) > 3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of runs stop before they have a verdict.
          runbook: docs/runbook.md#fathomrunsinterrupted

      # A queue's mean wait is its mean length over the rate at which it is served, which also holds for one that is stuck.
      - alert: FathomJobsWaiting
        expr: |
          sum by (namespace, pool) (avg_over_time(fathom_sandbox_jobs_waiting[15m]))
            / sum by (namespace, pool) (rate(fathom_sandbox_jobs_started_total[15m])) > 300
          and sum by (namespace, pool) (fathom_sandbox_jobs_waiting) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Jobs wait over five minutes for a runner of the pool {{ $labels.pool }}.
          runbook: docs/runbook.md#fathomjobswaiting

      - alert: FathomStoreUnavailable
        expr: |
          sum by (namespace, store) (rate(fathom_store_calls_total{outcome="unavailable"}[5m]))
            / sum by (namespace, store) (rate(fathom_store_calls_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 10% of the calls to {{ $labels.store }} get no answer, so answers are degraded or work waits.
          runbook: docs/runbook.md#fathomstoreunavailable
