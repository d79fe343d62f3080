apiVersion: bootreport.dev/v1alpha1
kind: ClusterBootstrapReport
metadata:
  creationTimestamp: "2026-12-26T09:05:13Z"
  generation: 1
  name: shop
  resourceVersion: "268"
  uid: 6f712165-2f82-4368-a9db-e6b2899c6027
spec:
  components:
    settlePeriod: 0s
  etcd:
    maxLatency: 1s
    minSlowRequests: 3
    window: 1m
  latch: true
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
    servingAt: "2026-12-26T09:04:58.373240Z"
    startedAt: "2026-12-26T09:04:54.961493Z"
    version: v1.34.3
  armedAt: "2026-12-26T09:05:14.039082Z"
  components:
  - apiGroups:
    - firstSeen: "2026-12-26T09:05:03.129735Z"
      name: bootreport.dev
      source: Log
    firstSeen: "2026-12-26T09:05:03.129735Z"
    lastSeen: "2026-12-26T09:05:03.129735Z"
    name: bootreport
    namedBy: Inference
  - apiGroups:
    - firstSeen: "2026-12-26T09:05:06.769312Z"
      name: shop.example.com
      source: Log
    firstSeen: "2026-12-26T09:05:06.000000Z"
    lastSeen: "2026-12-26T09:05:06.842878Z"
    name: shop
    namedBy: Inference
    services:
    - firstSeen: "2026-12-26T09:05:06.842878Z"
      name: shop/shop-webhook
      source: Log
    webhookConfigurations:
    - firstSeen: "2026-12-26T09:05:06.000000Z"
      name: validate.shop.example.com
      source: Object
  conditions:
  - lastTransitionTime: "2026-12-26T09:05:14Z"
    message: Ready since 2026-12-26T09:05:14Z, and latched. Change spec.revision to
      judge again.
    observedGeneration: 1
    reason: Latched
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-26T09:05:14Z"
    message: Following the log of kube-apiserver-cp1.
    observedGeneration: 1
    reason: Following
    status: "True"
    type: LogsAvailable
  - lastTransitionTime: "2026-12-26T09:05:14Z"
    message: The spec expects no component.
    observedGeneration: 1
    reason: NothingExpected
    status: "True"
    type: ComponentsInstalled
  - lastTransitionTime: "2026-12-26T09:05:14Z"
    message: 1 webhook judged, none failing.
    observedGeneration: 1
    reason: WebhooksReady
    status: "True"
    type: WebhooksReady
  - lastTransitionTime: "2026-12-26T09:05:14Z"
    message: 'etcd is slow: 3 requests or more waited over 1s within 1m. Check its
      disk and status.etcd.episodes.'
    observedGeneration: 1
    reason: EtcdSlow
    status: "False"
    type: EtcdHealthy
  coverage:
    etcdLatencySources:
    - Metrics
    - EtcdLog
    firstBoot: true
    from: "2026-12-26T09:04:54.322583Z"
  etcd:
    episodes:
    - approximate: true
      end: "2026-12-26T09:05:13.557568Z"
      errors: 0
      installing:
      - bootreport
      - shop
      kind: Stall
      maxLatencyMillis: 1250
      slowRequests: 8
      sources:
      - Metrics
      start: "2026-12-26T09:05:10.653036Z"
  firstReadyAt: "2026-12-26T09:05:14.039082Z"
  observedGeneration: 1
  summary:
    components: 2
    etcdEpisodes: 1
    failedOpenWebhookCalls: 0
    failedWebhookCalls: 3
    openWebhookGaps: 0
    webhookGaps: 1
    worstEtcdLatencyMillis: 1250
  webhookGaps:
  - causes:
    - count: 3
      reason: ConnectionRefused
    component: shop
    configuration: validate.shop.example.com
    failedClosed: 3
    failedOpen: 0
    failurePolicy: Fail
    firstFailure: "2026-12-26T09:05:07.000719Z"
    lastFailure: "2026-12-26T09:05:07.037533Z"
    recoveredAt: "2026-12-26T09:05:10.639856Z"
    recoveryEvidence: Handshake
    resources:
    - configmaps
    service: shop/shop-webhook
    state: Recovered
    type: Admission
    webhook: validate.shop.example.com
  webhooks:
  - configuration: validate.shop.example.com
    failurePolicy: Fail
    kind: Validating
    name: validate.shop.example.com
    reason: HandshakeVerified
    service: shop/shop-webhook
    state: Ready
