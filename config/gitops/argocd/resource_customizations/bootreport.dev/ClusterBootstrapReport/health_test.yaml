tests:
  - inputPath: testdata/new.yaml
    healthStatus:
      status: Progressing
      message: "Waiting for the bootreport operator to judge this report."
  - inputPath: testdata/blocked.yaml
    healthStatus:
      status: Progressing
      message: "Webhook validate.shop.example.com would fail (ConnectionRefused): nothing listens behind Service shop/shop-webhook."
  - inputPath: testdata/unknown.yaml
    healthStatus:
      status: Progressing
      message: "etcd latency cannot be seen: the apiserver's metrics cannot be read (they have no etcd_request_duration_seconds). Mend that, or start kube-apiserver with --vmodule=trace=2."
  - inputPath: testdata/stalled.yaml
    healthStatus:
      status: Degraded
      message: "Not Ready within 1s. Webhook validate.shop.example.com would fail (ConnectionRefused): nothing listens behind Service shop/shop-webhook."
  - inputPath: testdata/stale_stalled.yaml
    healthStatus:
      status: Progressing
      message: "Waiting for the bootreport operator to judge this report."
  - inputPath: testdata/ready.yaml
    healthStatus:
      status: Healthy
      message: "All that readyWhen asks for holds: WebhooksReady."
  - inputPath: testdata/stale_ready.yaml
    healthStatus:
      status: Progressing
      message: "Waiting for the bootreport operator to judge this report."
  - inputPath: testdata/latched.yaml
    healthStatus:
      status: Healthy
      message: "Ready since 2026-12-25T13:41:20Z, and latched. Change spec.revision to judge again."
