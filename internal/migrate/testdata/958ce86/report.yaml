apiVersion: bootreport.dev/v1alpha1
kind: ClusterBootstrapReport
metadata:
  creationTimestamp: "2027-01-02T14:31:10Z"
  generation: 1
  name: shop
  resourceVersion: "282"
  uid: ff3e2f57-8abe-4c18-80a8-ba91b3238b34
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
  stableFor: 0s
  webhooks:
    expected:
    - validate.shop.example.com
    failOpen: Block
    quietPeriod: 30s
    unverified: Allow
    verify: Handshake
status:
  apiServers:
  - name: kube-apiserver-cp1
    servingAt: "2027-01-02T14:31:03.913917Z"
    startedAt: "2027-01-02T14:31:01.844862Z"
    version: v1.34.3
  armedAt: "2027-01-02T14:31:10.060855Z"
  components:
  - apiGroups:
    - firstSeen: "2027-01-02T14:31:06.140552Z"
      name: bootreport.dev
      source: Log
    firstSeen: "2027-01-02T14:31:06.140552Z"
    lastSeen: "2027-01-02T14:31:06.140552Z"
    name: bootreport
    namedBy: Inference
  - firstSeen: "2027-01-02T14:31:09.964815Z"
    lastSeen: "2027-01-02T14:31:10.000000Z"
    name: validate-shop-example-com
    namedBy: Inference
    services:
    - firstSeen: "2027-01-02T14:31:09.964815Z"
      name: webhooks/validate-shop-example-com
      source: Log
    webhookConfigurations:
    - firstSeen: "2027-01-02T14:31:10.000000Z"
      name: validate.shop.example.com
      source: Object
  - firstSeen: "2027-01-02T14:31:14.000000Z"
    lastSeen: "2027-01-02T14:31:14.000000Z"
    name: inject-mesh-example-com
    namedBy: Inference
    webhookConfigurations:
    - firstSeen: "2027-01-02T14:31:14.000000Z"
      name: inject.mesh.example.com
      source: Object
  conditions:
  - lastTransitionTime: "2027-01-02T14:31:10Z"
    message: Ready since 2027-01-02T14:31:10Z, and latched. Change spec.revision to
      judge again.
    observedGeneration: 1
    reason: Latched
    status: "True"
    type: Ready
  - lastTransitionTime: "2027-01-02T14:31:10Z"
    message: Following the log of kube-apiserver-cp1.
    observedGeneration: 1
    reason: Following
    status: "True"
    type: LogsAvailable
  - lastTransitionTime: "2027-01-02T14:31:10Z"
    message: The spec expects no component.
    observedGeneration: 1
    reason: NothingExpected
    status: "True"
    type: ComponentsInstalled
  - lastTransitionTime: "2027-01-02T14:31:10Z"
    message: 1 webhook judged, none failing.
    observedGeneration: 1
    reason: WebhooksReady
    status: "True"
    type: WebhooksReady
  - lastTransitionTime: "2027-01-02T14:31:20Z"
    message: 'etcd is slow: 3 requests or more timed out or took over 1s within 1m.
      Check its disk and status.etcd.episodes.'
    observedGeneration: 1
    reason: EtcdSlow
    status: "False"
    type: EtcdHealthy
  coverage:
    etcdLatencySources:
    - Metrics
    - EtcdLog
    firstBoot: true
    from: "2027-01-02T14:31:01.360746Z"
  criticalPath:
  - cause: ControlPlane
    detail: the control plane starts
    from: "2027-01-02T14:31:01.844862Z"
    to: "2027-01-02T14:31:03.913917Z"
  - cause: Idle
    detail: before Deployment/shop/web
    from: "2027-01-02T14:31:03.913917Z"
    to: "2027-01-02T14:31:10.060855Z"
  - cause: Gate
    detail: behind the report shop
    from: "2027-01-02T14:31:10.060855Z"
    inferred: true
    to: "2027-01-02T14:31:11.000000Z"
  - cause: MissingObject
    detail: Secret shop/web-tls not found
    from: "2027-01-02T14:31:11.000000Z"
    inferred: true
    to: "2027-01-02T14:31:14.000000Z"
    workload: Deployment/shop/web
  - cause: MissingObject
    detail: Secret blog/web-tls not found
    from: "2027-01-02T14:31:14.000000Z"
    ongoing: true
    to: "2027-01-02T14:31:20.000000Z"
    workload: Deployment/blog/web
  etcd:
    episodes:
    - approximate: true
      end: "2027-01-02T14:31:20.427305Z"
      errors: 0
      kind: Stall
      maxLatencyMillis: 1500
      slowRequests: 11
      sources:
      - Metrics
      start: "2027-01-02T14:31:10.369816Z"
  firstReadyAt: "2027-01-02T14:31:10.370388Z"
  observedGeneration: 1
  summary:
    blockedWorkloads: 1
    components: 3
    etcdEpisodes: 1
    failedOpenWebhookCalls: 1
    failedWebhookCalls: 1
    openWebhookGaps: 1
    webhookGaps: 1
    workloads: 2
    worstEtcdLatencyMillis: 1500
  webhookDowntime:
  - component: inject-mesh-example-com
    from: "2027-01-02T14:31:14.290265Z"
    reason: ServiceNotFound
    service: webhooks/inject-mesh-example-com
    webhook: inject.mesh.example.com
  webhookGaps:
  - causes:
    - count: 1
      reason: ServiceNotFound
    component: inject-mesh-example-com
    configuration: inject.mesh.example.com
    failedClosed: 0
    failedOpen: 1
    failurePolicy: Ignore
    firstFailure: "2027-01-02T14:31:16.319390Z"
    lastFailure: "2027-01-02T14:31:16.319390Z"
    resources:
    - pods
    service: webhooks/inject-mesh-example-com
    state: Open
    type: Admission
    webhook: inject.mesh.example.com
  webhooks:
  - configuration: inject.mesh.example.com
    failurePolicy: Ignore
    kind: Validating
    name: inject.mesh.example.com
    reason: ServiceNotFound
    service: webhooks/inject-mesh-example-com
    state: NotReady
  - configuration: validate.shop.example.com
    failurePolicy: Fail
    kind: Validating
    name: validate.shop.example.com
    reason: HandshakeVerified
    service: webhooks/validate-shop-example-com
    state: Ready
  workloads:
  - cause: MissingObject
    createdAt: "2027-01-02T14:31:16.000000Z"
    detail: Secret blog/web-tls not found
    name: Deployment/blog/web
    phases:
    - cause: MissingObject
      from: "2027-01-02T14:31:16.000000Z"
    state: Blocked
  - createdAt: "2027-01-02T14:31:11.000000Z"
    name: Deployment/shop/web
    phases:
    - cause: MissingObject
      from: "2027-01-02T14:31:11.000000Z"
      to: "2027-01-02T14:31:14.000000Z"
    readyAt: "2027-01-02T14:31:14.000000Z"
    state: Ready
