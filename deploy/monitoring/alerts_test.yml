# For `promtool test rules`. In each test the server "bad" has the fault, and "good" comes close to
# it. Each looks at all the alerts that fire, so any other one fails it too.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a server that answers raises nothing
    interval: 1m
    input_series:
      - &up
        series: up{job="bireme", instance="good"}
        values: 1x60
    promql_expr_test:
      - expr: &firing count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: one failed check fires at once, and until a restart
    interval: 1m
    input_series:
      - *up
      - series: bireme_failed_checks_total{instance="bad"}
        values: 0x4 1x30 0x5
      - series: bireme_failed_checks_total{instance="good"}
        values: 0x40
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - labels: '{alertname="BiremeFailedCheck", instance="bad"}'
            value: 1
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - labels: '{alertname="BiremeFailedCheck", instance="bad"}'
            value: 1
      - {expr: *firing, eval_time: 36m, exp_samples: []}

  - name: a GPU is out of service
    interval: 1m
    input_series:
      - *up
      - series: bireme_gpus_out_of_service{instance="bad"}
        values: 0x4 1x10
      - series: bireme_gpus_out_of_service{instance="good"}
        values: 0x15
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - labels: '{alertname="BiremeGpuOutOfService", instance="bad"}'
            value: 1

  - name: a server is down, unlike one that restarts or another job's
    interval: 1m
    input_series:
      - *up
      - series: up{job="bireme", instance="bad"}
        values: 0x10
      - series: up{job="bireme", instance="restarted"}
        values: 1 0 0 1x7
      - series: up{job="other", instance="other"}
        values: 0x10
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - labels: '{alertname="BiremeDown", instance="bad"}'
            value: 1

  - name: no server is left
    interval: 1m
    input_series:
      - series: up{job="bireme", instance="bad"}
        values: 1x4 stale
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - labels: '{alertname="BiremeMissing"}'
            value: 1

  - name: lasting overload, unlike a burst or a rate limit
    interval: 1m
    input_series:
      - *up
      - series: bireme_calls_total{instance="bad"}
        values: 0+1000x30
      - series: bireme_refusals_total{instance="bad", limit="deadline"}
        values: 0+20x30
      - series: bireme_calls_total{instance="good"}
        values: 0+1000x30
      - series: bireme_refusals_total{instance="good", limit="memory"}
        values: 0+5x30
      - series: bireme_refusals_total{instance="good", limit="queue"}
        values: 0x9 500x20
      - series: bireme_refusals_total{instance="good", limit="rate"}
        values: 0+400x30
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 13m
        exp_samples:
          - labels: '{alertname="BiremeOverloaded", instance="bad"}'
            value: 1

  - name: the server's errors, unlike its refusals
    interval: 1m
    input_series:
      - *up
      - series: bireme_calls_total{instance="bad", outcome="OK"}
        values: 0+980x30
      - series: bireme_calls_total{instance="bad", outcome="UNAVAILABLE"}
        values: 0+20x30
      - series: bireme_calls_total{instance="good", outcome="OK"}
        values: 0+595x30
      - series: bireme_calls_total{instance="good", outcome="INTERNAL"}
        values: 0+5x30
      - series: bireme_calls_total{instance="good", outcome="RESOURCE_EXHAUSTED"}
        values: 0+400x30
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="BiremeServerErrors", instance="bad"}'
            value: 1

  - name: callers' errors
    interval: 1m
    input_series:
      - *up
      - series: bireme_calls_total{instance="bad", outcome="OK"}
        values: 0+940x30
      - series: bireme_calls_total{instance="bad", outcome="UNAUTHENTICATED"}
        values: 0+30x30
      - series: bireme_calls_total{instance="bad", outcome="INVALID_ARGUMENT"}
        values: 0+30x30
      - series: bireme_calls_total{instance="good", outcome="OK"}
        values: 0+960x30
      - series: bireme_calls_total{instance="good", outcome="PERMISSION_DENIED"}
        values: 0+40x30
    promql_expr_test:
      - {expr: *firing, eval_time: 15m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="BiremeCallerErrors", instance="bad"}'
            value: 1

  - name: slow single calls, unlike slow batches
    interval: 1m
    input_series:
      - *up
      - series: bireme_call_seconds_bucket{instance="bad", call="Sign", le="0.1"}
        values: 0+980x30
      - series: bireme_call_seconds_bucket{instance="bad", call="Sign", le="1"}
        values: 0+1000x30
      - series: bireme_call_seconds_bucket{instance="bad", call="Sign", le="+Inf"}
        values: 0+1000x30
      - series: bireme_call_seconds_bucket{instance="good", call="Sign", le="0.1"}
        values: 0+995x30
      - series: bireme_call_seconds_bucket{instance="good", call="Sign", le="1"}
        values: 0+1000x30
      - series: bireme_call_seconds_bucket{instance="good", call="Sign", le="+Inf"}
        values: 0+1000x30
      - series: bireme_call_seconds_bucket{instance="good", call="SignBatch", le="0.1"}
        values: 0+0x30
      - series: bireme_call_seconds_bucket{instance="good", call="SignBatch", le="1"}
        values: 0+1000x30
      - series: bireme_call_seconds_bucket{instance="good", call="SignBatch", le="+Inf"}
        values: 0+1000x30
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="BiremeSlowCalls", instance="bad"}'
            value: 1

  - name: a reload problem that stays, unlike one that is mended
    interval: 1m
    input_series:
      - *up
      - series: bireme_reload_problems{instance="bad"}
        values: 1x10
      - series: bireme_reload_problems{instance="good"}
        values: 1x3 0x6
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - labels: '{alertname="BiremeReloadProblems", instance="bad"}'
            value: 1

  - name: a new audit failure, unlike old ones
    interval: 1m
    input_series:
      - *up
      - series: bireme_audit_failures_total{instance="bad"}
        values: 0x4 1x20
      - series: bireme_audit_failures_total{instance="good"}
        values: 7x25
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - labels: '{alertname="BiremeAuditFailing", instance="bad"}'
            value: 1
      - {expr: *firing, eval_time: 15m, exp_samples: []}

  - name: a certificate with 13 days left, unlike one with 15, until it is replaced
    interval: 1m
    input_series:
      - *up
      - series: bireme_tls_certificate_expiry_timestamp_seconds{instance="bad"}
        values: 1123200x20 7776000x5
      - series: bireme_tls_certificate_expiry_timestamp_seconds{instance="good"}
        values: 1296000x25
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="BiremeCertificateExpiring", instance="bad"}'
            value: 1
      - {expr: *firing, eval_time: 21m, exp_samples: []}

  - name: connections near the limit
    interval: 1m
    input_series:
      - *up
      - series: bireme_connections{instance="bad"}
        values: 85x10
      - series: bireme_connection_limit{instance="bad"}
        values: 100x10
      - series: bireme_connections{instance="good"}
        values: 750x10
      - series: bireme_connection_limit{instance="good"}
        values: 1000x10
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - labels: '{alertname="BiremeConnectionsNearLimit", instance="bad"}'
            value: 1
