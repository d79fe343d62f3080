apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: bootreport
  labels:
    app.kubernetes.io/name: bootreport
spec:
  groups:
    - name: bootreport
      rules:
        - alert: BootreportDown
          expr: absent(bootreport_build_info)
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The bootreport operator is down or cannot be scraped, so reports may show a stale verdict.
        - alert: BootreportCannotReadLogs
          expr: bootreport_report_condition{type="LogsAvailable", status!="True"} == 1 and on() bootreport_apiserver_pods > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: bootreport cannot read kube-apiserver's log.
            description: kubectl bootreport show {{ $labels.report }} gives the cause.
        - alert: BootreportCannotWrite
          expr: increase(bootreport_write_errors_total[5m]) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: bootreport cannot write its {{ $labels.object }}. An etcd outage or a fail-closed webhook can cause this.
        - alert: BootreportStalled
          expr: bootreport_report_condition{type="Stalled", status="True"} == 1
          for: 1m
          labels: {severity: warning}
          annotations:
            summary: The report {{ $labels.report }} has timed out or needs a person.
            description: kubectl bootreport show {{ $labels.report }} says what it waits for.
        - alert: InstallStuck
          expr: bootreport_stuck_roots > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: An install or a workload is stuck.
            description: kubectl bootreport show names each root, what it blocks and the fix.
        - alert: WebhookFailing
          expr: bootreport_webhook_gaps_open > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: kube-apiserver's calls to a webhook are failing.
            description: kubectl bootreport show names the webhook and the cause.
        - alert: ObjectsAdmittedUnchecked
          expr: increase(bootreport_webhook_failed_calls_total{policy="Ignore"}[10m]) > 0
          labels: {severity: warning}
          annotations:
            summary: A fail-open webhook was skipped, so objects were admitted without its check.
        - alert: EtcdUnhealthy
          expr: bootreport_report_condition{type="EtcdHealthy", status="False"} == 1
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: etcd is down, or slower than the report {{ $labels.report }} allows.
