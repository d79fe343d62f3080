apiVersion: bootreport.dev/v1alpha1
kind: ClusterBootstrapReport
metadata:
  generation: 1
  name: platform
spec:
  components:
    settlePeriod: 0s
  etcd:
    maxLatency: 1m0s
    minSlowRequests: 3
    window: 1m0s
  readyWhen:
  - WebhooksReady
  webhooks:
    expected:
    - validate.shop.example.com
    failOpen: Block
    quietPeriod: 30s
    unverified: Allow
status:
  apiServers:
  - name: kube-apiserver-cp1
    servingAt: "2026-12-25T13:41:10.434749Z"
    startedAt: "2026-12-25T13:41:08.457043Z"
    version: v1.34.3
  armedAt: "2026-12-25T13:41:16.929443Z"
  components:
  - apiGroups:
    - firstSeen: "2026-12-25T13:41:13.521697Z"
      name: bootreport.dev
      source: Log
    firstSeen: "2026-12-25T13:41:13.521697Z"
    lastSeen: "2026-12-25T13:41:13.521697Z"
    name: bootreport
    namedBy: Inference
  - firstSeen: "2026-12-25T13:41:16.000000Z"
    lastSeen: "2026-12-25T13:41:16.020004Z"
    name: shop
    namedBy: Inference
    services:
    - firstSeen: "2026-12-25T13:41:16.020004Z"
      name: shop/shop-webhook
      source: Log
    webhookConfigurations:
    - firstSeen: "2026-12-25T13:41:16.000000Z"
      name: validate.shop.example.com
      source: Object
  conditions:
  - lastTransitionTime: "2026-12-25T13:41:16Z"
    message: 'Webhook validate.shop.example.com would fail (ConnectionRefused): nothing
      listens behind Service shop/shop-webhook.'
    observedGeneration: 1
    reason: WebhookNotReady
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-25T13:41:16Z"
    message: Following the log of kube-apiserver-cp1.
    observedGeneration: 1
    reason: Following
    status: "True"
    type: LogsAvailable
  - lastTransitionTime: "2026-12-25T13:41:16Z"
    message: The spec expects no component.
    observedGeneration: 1
    reason: NothingExpected
    status: "True"
    type: ComponentsInstalled
  - lastTransitionTime: "2026-12-25T13:41:16Z"
    message: 'Webhook validate.shop.example.com would fail (ConnectionRefused): nothing
      listens behind Service shop/shop-webhook.'
    observedGeneration: 1
    reason: WebhookNotReady
    status: "False"
    type: WebhooksReady
  - lastTransitionTime: "2026-12-25T13:41:16Z"
    message: 'etcd latency cannot be seen: the apiserver''s metrics cannot be read
      (they have no etcd_request_duration_seconds). Mend that, or start kube-apiserver
      with --vmodule=trace=2.'
    observedGeneration: 1
    reason: LatencyInvisible
    status: Unknown
    type: EtcdHealthy
  coverage:
    blindSpots:
    - message: 'etcd latency cannot be seen: the apiserver''s metrics cannot be read
        (they have no etcd_request_duration_seconds). Mend that, or start kube-apiserver
        with --vmodule=trace=2.'
      reason: EtcdLatencyInvisible
    firstBoot: true
    from: "2026-12-25T13:41:08.453114Z"
  observedGeneration: 1
  summary:
    components: 2
    etcdEpisodes: 0
    failedOpenWebhookCalls: 0
    failedWebhookCalls: 0
    openWebhookGaps: 0
    webhookGaps: 0
    worstEtcdLatencyMillis: 0
  webhooks:
  - configuration: validate.shop.example.com
    failurePolicy: Fail
    kind: Validating
    name: validate.shop.example.com
    reason: ConnectionRefused
    service: shop/shop-webhook
    state: NotReady
