# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: An outage pages for its own installation, until it is over. Callers' mistakes and busy runners do not.
    interval: 1m
    input_series:
      - series: 'fathom_grpc_requests_total{namespace="a", grpc_method="Search", code="OK"}'
        values: 0+600x90
      - series: 'fathom_grpc_requests_total{namespace="a", grpc_method="Search", code="UNAVAILABLE"}'
        values: 0+0x30 300+300x14 4500+0x45
      - series: 'fathom_grpc_requests_total{namespace="b", grpc_method="Search", code="OK"}'
        values: 0+600x90
      - series: 'fathom_grpc_requests_total{namespace="b", grpc_method="Search", code="INVALID_ARGUMENT"}'
        values: 0+600x90
      - series: 'fathom_grpc_requests_total{namespace="b", grpc_method="Search", code="RESOURCE_EXHAUSTED"}'
        values: 0+600x90
      - series: 'fathom_grpc_requests_total{namespace="b", grpc_method="Run", code="UNAVAILABLE"}'
        values: 0+600x90
    alert_rule_test:
      - {eval_time: 30m, alertname: FathomQueriesFailing}
      - eval_time: 40m
        alertname: FathomQueriesFailing
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a}
            exp_annotations:
              summary: Queries fail fast enough to use up a month's error budget in two days.
              runbook: docs/runbook.md#fathomqueriesfailing
      - {eval_time: 55m, alertname: FathomQueriesFailing}

  - name: A few failures of a quiet installation page nobody.
    interval: 1m
    input_series:
      - series: 'fathom_grpc_requests_total{namespace="a", grpc_method="Search", code="OK"}'
        values: 0+1x30
      - series: 'fathom_grpc_requests_total{namespace="a", grpc_method="Search", code="INTERNAL"}'
        values: 0+0x10 1+1x4 5+0x15
    alert_rule_test:
      - {eval_time: 16m, alertname: FathomQueriesFailing}

  - name: Half a percent of failures is a warning, and not a page.
    interval: 1m
    input_series:
      - series: 'fathom_grpc_requests_total{namespace="a", grpc_method="Grep", code="OK"}'
        values: 0+995x90
      - series: 'fathom_grpc_requests_total{namespace="a", grpc_method="Grep", code="INTERNAL"}'
        values: 0+5x90
      - series: 'fathom_grpc_requests_total{namespace="b", grpc_method="Grep", code="OK"}'
        values: 0+999x90
      - series: 'fathom_grpc_requests_total{namespace="b", grpc_method="Grep", code="INTERNAL"}'
        values: 0+1x90
    alert_rule_test:
      - {eval_time: 80m, alertname: FathomQueriesFailing}
      - eval_time: 80m
        alertname: FathomErrorBudgetDraining
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a}
            exp_annotations:
              summary: Queries fail fast enough to use up a month's error budget in ten days.
              runbook: docs/runbook.md#fathomerrorbudgetdraining

  - name: Only 5xx counts at the gateway, also without a namespace.
    interval: 1m
    input_series:
      - series: 'fathom_http_requests_total{code="200"}'
        values: 0+600x60
      - series: 'fathom_http_requests_total{code="404"}'
        values: 0+600x60
      - series: 'fathom_http_requests_total{code="503"}'
        values: 0+0x30 300+300x29
    alert_rule_test:
      - {eval_time: 30m, alertname: FathomGatewayFailing}
      - eval_time: 45m
        alertname: FathomGatewayFailing
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: HTTP requests fail fast enough to use up a month's error budget in two days.
              runbook: docs/runbook.md#fathomgatewayfailing

  - name: A role is down when its last replica is unready.
    interval: 1m
    input_series:
      - series: 'fathom_ready{role="retrieval", instance="1"}'
        values: 1+0x5 0+0x30
      - series: 'fathom_ready{role="retrieval", instance="2"}'
        values: 1+0x15 0+0x20
    alert_rule_test:
      - {eval_time: 15m, alertname: FathomRoleDown}
      - eval_time: 25m
        alertname: FathomRoleDown
        exp_alerts:
          - exp_labels: {severity: critical, role: retrieval}
            exp_annotations:
              summary: No replica of the role retrieval is ready.
              runbook: docs/runbook.md#fathomroledown

  - name: A role is down when its replicas are gone, and not when they are replaced.
    interval: 1m
    input_series:
      - series: 'fathom_ready{role="agent", instance="1"}'
        values: 1+0x10 stale
      - series: 'fathom_ready{role="graph", instance="1"}'
        values: 1+0x10 stale
      - series: 'fathom_ready{role="graph", instance="2"}'
        values: _x12 1+0x20
    alert_rule_test:
      - eval_time: 20m
        alertname: FathomRoleDown
        exp_alerts:
          - exp_labels: {severity: critical, role: agent}
            exp_annotations:
              summary: No replica of the role agent is ready.
              runbook: docs/runbook.md#fathomroledown

  - name: Searches become slow.
    interval: 1m
    input_series:
      - series: 'fathom_grpc_request_duration_seconds_count{grpc_method="Search"}'
        values: 0+100x90
      - series: 'fathom_grpc_request_duration_seconds_bucket{grpc_method="Search", le="0.5"}'
        values: 0+99x40 4030+70x49
    alert_rule_test:
      - {eval_time: 40m, alertname: FathomSearchSlow}
      - eval_time: 70m
        alertname: FathomSearchSlow
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 5% of searches take longer than half a second.
              runbook: docs/runbook.md#fathomsearchslow

  - name: Replicas are not added up, and only fleets have an objective.
    interval: 1m
    input_series:
      - series: 'fathom_index_stale_repositories{kind="fleet", older_than="1h", instance="1"}'
        values: 8+0x40 30+0x40
      - series: 'fathom_index_stale_repositories{kind="fleet", older_than="1h", instance="2"}'
        values: 8+0x40 30+0x40
      - series: 'fathom_index_repositories{kind="fleet", instance="1"}'
        values: 1000+0x81
      - series: 'fathom_index_repositories{kind="fleet", instance="2"}'
        values: 1000+0x81
      - series: 'fathom_index_stale_repositories{kind="single", older_than="1h", instance="1"}'
        values: 50+0x81
      - series: 'fathom_index_repositories{kind="single", instance="1"}'
        values: 50+0x81
    alert_rule_test:
      - {eval_time: 40m, alertname: FathomIndexStale}
      - eval_time: 80m
        alertname: FathomIndexStale
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 1% of the fleets' repositories may be more than an hour behind.
              runbook: docs/runbook.md#fathomindexstale

  - name: A failed patch is a verdict, and an interruption is none.
    interval: 1m
    input_series:
      - series: 'fathom_runs_total{verdict="FAILED"}'
        values: 0+1x90
      - series: 'fathom_runs_interrupted_total'
        values: 0+0x40 1+1x49
    alert_rule_test:
      - {eval_time: 40m, alertname: FathomRunsInterrupted}
      - eval_time: 70m
        alertname: FathomRunsInterrupted
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 5% of runs stop before they have a verdict.
              runbook: docs/runbook.md#fathomrunsinterrupted

  - name: A stuck queue warns, and a long one that moves does not.
    interval: 1m
    input_series:
      - series: 'fathom_sandbox_jobs_waiting{pool="jvm"}'
        values: 1+0x30
      - series: 'fathom_sandbox_jobs_started_total{pool="jvm"}'
        values: 7+0x30
      - series: 'fathom_sandbox_jobs_waiting{pool="default"}'
        values: 20+0x30
      - series: 'fathom_sandbox_jobs_started_total{pool="default"}'
        values: 0+10x30
    alert_rule_test:
      - {eval_time: 5m, alertname: FathomJobsWaiting}
      - eval_time: 25m
        alertname: FathomJobsWaiting
        exp_alerts:
          - exp_labels: {severity: warning, pool: jvm}
            exp_annotations:
              summary: Jobs wait over five minutes for a runner of the pool jvm.
              runbook: docs/runbook.md#fathomjobswaiting

  - name: A refusal is no outage.
    interval: 1m
    input_series:
      - series: 'fathom_store_calls_total{store="neo4j", outcome="ok"}'
        values: 0+60x10 600+0x20
      - series: 'fathom_store_calls_total{store="neo4j", outcome="unavailable"}'
        values: 0+0x10 60+60x19
      - series: 'fathom_store_calls_total{store="s3", outcome="ok"}'
        values: 0+60x30
      - series: 'fathom_store_calls_total{store="s3", outcome="refused"}'
        values: 0+60x30
    alert_rule_test:
      - {eval_time: 10m, alertname: FathomStoreUnavailable}
      - eval_time: 28m
        alertname: FathomStoreUnavailable
        exp_alerts:
          - exp_labels: {severity: warning, store: neo4j}
            exp_annotations:
              summary: Over 10% of the calls to neo4j get no answer, so answers are degraded or work waits.
              runbook: docs/runbook.md#fathomstoreunavailable
