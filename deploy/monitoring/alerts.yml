# Prometheus alert rules for bireme. Name this file under `rule_files`, and scrape each server's
# HTTP port in a job called "bireme". After a change, run `promtool test rules alerts_test.yml`.
groups:
  - name: bireme
    rules:
      # One is too many, so this fires until the server is restarted.
      - alert: BiremeFailedCheck
        expr: bireme_failed_checks_total > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} computed a wrong result, and withheld it"
          description: >-
            Suspect the memory, the CPU or the GPU. Take this server out of service, read its log,
            and run `bireme doctor` on its host.

      - alert: BiremeGpuOutOfService
        expr: bireme_gpus_out_of_service > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has lost a GPU"
          description: >-
            Its other GPUs or its CPU have taken over, at a lower rate. `bireme status` says what
            went wrong. Check the card, and restart the server.

      - alert: BiremeDown
        expr: up{job="bireme"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} does not answer Prometheus"
          description: >-
            See whether the server is running, and read the end of its log. If it will not start,
            `bireme serve --check` with the same options says what is wrong with its settings.

      - alert: BiremeMissing
        expr: absent(up{job="bireme"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Prometheus knows of no bireme server
          description: >-
            Every server is gone, or the scrape job is not called "bireme". Start a server, or
            correct the job's name or its targets.

      # A caller's own rate limit is no sign of overload.
      - alert: BiremeOverloaded
        expr: >-
          sum by (job, instance) (rate(bireme_refusals_total{limit=~"queue|deadline|memory"}[5m]))
          / sum by (job, instance) (rate(bireme_calls_total[5m])) > 0.01
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is refusing {{ $value | humanizePercentage }} of calls"
          description: >-
            It gets more work than it can do in time. Add threads or a replica, or find the busiest
            caller on the dashboard and give it a `rate`.

      - alert: BiremeServerErrors
        expr: >-
          sum by (job, instance) (rate(bireme_calls_total{outcome=~"INTERNAL|UNAVAILABLE"}[5m]))
          / sum by (job, instance) (rate(bireme_calls_total[5m])) > 0.01
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} is failing {{ $value | humanizePercentage }} of calls"
          description: >-
            The fault is the server's, and its log names it. Send callers to other replicas until
            it is mended.

      - alert: BiremeCallerErrors
        expr: >-
          sum by (job, instance) (rate(bireme_calls_total{outcome=~
          "UNAUTHENTICATED|PERMISSION_DENIED|NOT_FOUND|FAILED_PRECONDITION|INVALID_ARGUMENT"}[5m]))
          / sum by (job, instance) (rate(bireme_calls_total[5m])) > 0.05
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is rejecting {{ $value | humanizePercentage }} of calls"
          description: >-
            A caller lacks a credential or a right, names a missing or disabled key, or sends bad
            input. Find it on the dashboard or in the audit log. Mend its settings, or if it should
            not be calling, take its credential away.

      # Single calls only: a batch takes as long as its size demands.
      - alert: BiremeSlowCalls
        expr: >-
          histogram_quantile(0.99, sum by (job, instance, le)
          (rate(bireme_call_seconds_bucket{call=~"Sign|Decrypt"}[5m]))) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "One call in 100 on {{ $labels.instance }} takes {{ $value | humanizeDuration }}"
          description: >-
            If utilisation is near 100%, add threads or a replica. If not, look for a CPU limit on
            the container, other work on the host, or a slow disk under the audit log.

      - alert: BiremeReloadProblems
        expr: bireme_reload_problems > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} could not take a changed file or setting"
          description: >-
            It goes on with what it had before. Its log names each problem; mend them before the
            next restart, and try the result with `bireme serve --check`.

      - alert: BiremeAuditFailing
        expr: increase(bireme_audit_failures_total[5m]) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot write its audit log"
          description: >-
            It refuses the calls that it cannot record. Make room on the disk, or correct the
            file's permissions.

      - alert: BiremeCertificateExpiring
        expr: bireme_tls_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The TLS certificate of {{ $labels.instance }} has less than 14 days left"
          description: >-
            Once it expires, no caller can connect. Replace the certificate and its key; the server
            takes them without a restart. If yours are short-lived by design, lower this threshold.

      - alert: BiremeConnectionsNearLimit
        expr: bireme_connections / bireme_connection_limit > 0.8
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is near its limit of connections"
          description: >-
            At the limit, new ones are refused. Look for a caller that opens one for each call. If
            there is none, raise `connections` under `[limits]`, or add a replica.
