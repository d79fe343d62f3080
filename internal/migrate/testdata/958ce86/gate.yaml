apiVersion: bootreport.dev/v1alpha1
kind: ClusterBootstrapReport
metadata:
  creationTimestamp: "2027-01-05T17:53:01Z"
  generation: 1
  name: platform
  resourceVersion: "284"
  uid: 7dd575ba-d483-4033-b51e-2d230418d579
spec:
  components:
    expected:
    - shop
    settlePeriod: 0s
  etcd:
    maxLatency: 1s
    minSlowRequests: 3
    window: 1m
  latch: true
  readyWhen:
  - ComponentsInstalled
  - WebhooksReady
  stableFor: 0s
  webhooks:
    expected:
    - validate.shop.example.com
    failOpen: Block
    quietPeriod: 30s
    unverified: Allow
    verify: Handshake
  workloads:
    expected:
    - shop/web
status:
  apiServers:
  - name: kube-apiserver-cp1
    servingAt: "2027-01-05T17:52:39.970038Z"
    startedAt: "2027-01-05T17:52:36.290239Z"
    version: v1.34.3
  armedAt: "2027-01-05T17:53:01.706312Z"
  components:
  - apiGroups:
    - firstSeen: "2027-01-05T17:52:42.682677Z"
      name: bootreport.dev
      source: Log
    firstSeen: "2027-01-05T17:52:42.682677Z"
    lastSeen: "2027-01-05T17:52:42.682677Z"
    name: bootreport
    namedBy: Inference
  - aliases:
    - flux2
    - fluxcd
    apiGroups:
    - firstSeen: "2027-01-05T17:52:43.651314Z"
      name: kustomize.toolkit.fluxcd.io
      source: Log
    firstSeen: "2027-01-05T17:52:43.651314Z"
    firstUsed: "2027-01-05T17:52:46.669705Z"
    lastSeen: "2027-01-05T17:52:43.651314Z"
    name: flux
    namedBy: Catalogue
  - aliases:
    - argoproj
    apiGroups:
    - firstSeen: "2027-01-05T17:52:43.673511Z"
      name: argoproj.io
      source: Log
    firstSeen: "2027-01-05T17:52:43.673511Z"
    firstUsed: "2027-01-05T17:52:46.729248Z"
    lastSeen: "2027-01-05T17:52:43.673511Z"
    name: argo
    namedBy: Inference
  - firstSeen: "2027-01-05T17:52:46.000000Z"
    lastSeen: "2027-01-05T17:52:46.778674Z"
    name: shop
    namedBy: Inference
    readyAt: "2027-01-05T17:52:53.000000Z"
    services:
    - firstSeen: "2027-01-05T17:52:46.778674Z"
      name: shop/shop-webhook
      source: Log
    webhookConfigurations:
    - firstSeen: "2027-01-05T17:52:46.000000Z"
      name: validate.shop.example.com
      source: Object
  conditions:
  - lastTransitionTime: "2027-01-05T17:53:02Z"
    message: Ready since 2027-01-05T17:53:02Z, and latched. Change spec.revision to
      judge again.
    observedGeneration: 1
    reason: Latched
    status: "True"
    type: Ready
  - lastTransitionTime: "2027-01-05T17:53:02Z"
    message: Following the log of kube-apiserver-cp1.
    observedGeneration: 1
    reason: Following
    status: "True"
    type: LogsAvailable
  - lastTransitionTime: "2027-01-05T17:53:02Z"
    message: 'Installed: shop.'
    observedGeneration: 1
    reason: Installed
    status: "True"
    type: ComponentsInstalled
  - lastTransitionTime: "2027-01-05T17:53:02Z"
    message: 1 webhook judged, none failing.
    observedGeneration: 1
    reason: WebhooksReady
    status: "True"
    type: WebhooksReady
  - lastTransitionTime: "2027-01-05T17:53:02Z"
    message: 'Rolled out: shop/web.'
    observedGeneration: 1
    reason: RolledOut
    status: "True"
    type: WorkloadsReady
  - lastTransitionTime: "2027-01-05T17:53:02Z"
    message: etcd had no outage, and fewer than 3 requests took over 1s, in the last
      1m.
    observedGeneration: 1
    reason: WithinLimits
    status: "True"
    type: EtcdHealthy
  coverage:
    etcdLatencySources:
    - Metrics
    - EtcdLog
    firstBoot: true
    from: "2027-01-05T17:52:34.960498Z"
  criticalPath:
  - cause: ControlPlane
    detail: the control plane starts
    from: "2027-01-05T17:52:36.290239Z"
    to: "2027-01-05T17:52:39.970038Z"
  - cause: Idle
    detail: before Deployment/blog/preview
    from: "2027-01-05T17:52:39.970038Z"
    to: "2027-01-05T17:52:51.000000Z"
  - cause: Unknown
    detail: a container has not started, and no Event says why
    from: "2027-01-05T17:52:51.000000Z"
    inferred: true
    to: "2027-01-05T17:52:55.000000Z"
    workload: Deployment/blog/preview
  - cause: Starting
    component: shop
    detail: running, but not ready
    from: "2027-01-05T17:52:55.000000Z"
    to: "2027-01-05T17:52:59.000000Z"
    workload: Deployment/shop/web
  firstReadyAt: "2027-01-05T17:53:02.158581Z"
  observedGeneration: 1
  summary:
    components: 4
    etcdEpisodes: 0
    failedOpenWebhookCalls: 0
    failedWebhookCalls: 3
    openWebhookGaps: 0
    webhookGaps: 1
    workloads: 2
    worstEtcdLatencyMillis: 0
  webhookDowntime:
  - component: shop
    from: "2027-01-05T17:52:47.123617Z"
    reason: ConnectionRefused
    service: shop/shop-webhook
    to: "2027-01-05T17:52:51.494266Z"
    webhook: validate.shop.example.com
  webhookGaps:
  - causes:
    - count: 3
      reason: ConnectionRefused
    component: shop
    configuration: validate.shop.example.com
    failedClosed: 3
    failedOpen: 0
    failurePolicy: Fail
    firstFailure: "2027-01-05T17:52:48.876543Z"
    lastFailure: "2027-01-05T17:52:48.969436Z"
    recoveredAt: "2027-01-05T17:52:51.494086Z"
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
  workloads:
  - component: shop
    createdAt: "2027-01-05T17:52:46.000000Z"
    name: Deployment/shop/shop-webhook
    phases:
    - cause: Unknown
      from: "2027-01-05T17:52:46.000000Z"
      to: "2027-01-05T17:52:51.000000Z"
    readyAt: "2027-01-05T17:52:51.000000Z"
    state: Ready
  - createdAt: "2027-01-05T17:52:51.000000Z"
    name: Deployment/blog/preview
    phases:
    - cause: Unknown
      from: "2027-01-05T17:52:51.000000Z"
      to: "2027-01-05T17:52:55.000000Z"
    readyAt: "2027-01-05T17:52:55.000000Z"
    state: Removed
  - component: shop
    createdAt: "2027-01-05T17:52:51.000000Z"
    name: Deployment/shop/web
    phases:
    - cause: Starting
      from: "2027-01-05T17:52:51.000000Z"
      to: "2027-01-05T17:52:53.000000Z"
    - cause: Starting
      from: "2027-01-05T17:52:57.000000Z"
      to: "2027-01-05T17:52:59.000000Z"
    readyAt: "2027-01-05T17:52:53.000000Z"
    state: Ready
