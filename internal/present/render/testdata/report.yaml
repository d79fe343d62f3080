# A made-up bootstrap with one of everything that the views draw.
apiVersion: bootreport.dev/v1alpha1
kind: ClusterBootstrapReport
metadata: {name: cluster}
status:
  conditions:
  - {type: Ready, status: "False", reason: WebhookFailing, message: "Webhook check.shop.example is failing."}
  - {type: LogsAvailable, status: "True", reason: SavedLogs, message: "Read from saved logs."}
  - {type: WebhooksReady, status: "False", reason: WebhookFailing, message: "Webhook check.shop.example is failing."}
  - {type: EtcdHealthy, status: "True", reason: WithinLimits, message: "etcd is within its limits."}
  summary: {components: 4, webhookGaps: 2, openWebhookGaps: 1, failedWebhookCalls: 25, failedOpenWebhookCalls: 16, etcdEpisodes: 2, worstEtcdLatencyMillis: 1400}
  coverage:
    firstBoot: true
    from: "2026-03-01T08:00:00.000000Z"
    to: "2026-03-01T08:20:00.000000Z"
    etcdLatencySources: [Traces]
    holes: [{from: "2026-03-01T08:15:00.000000Z", to: "2026-03-01T08:16:00.000000Z", reason: Rotated, source: kube-apiserver-cp1}]
    blindSpots: [{reason: WebhooksNotProbed, message: "Turn probes on."}]
  apiServers:
  - {name: kube-apiserver-cp1, version: v1.30.3, startedAt: "2026-03-01T08:00:00.000000Z", stoppedAt: "2026-03-01T08:12:00.000000Z"}
  - {name: kube-apiserver-cp1, version: v1.30.3, startedAt: "2026-03-01T08:13:00.000000Z", servingAt: "2026-03-01T08:13:03.000000Z"}
  components:
  - {name: legacy, preexisting: true, firstSeen: "2026-03-01T08:00:01.000000Z", lastSeen: "2026-03-01T08:00:01.000000Z"}
  - name: network
    firstSeen: "2026-03-01T08:00:09.000000Z"
    lastSeen: "2026-03-01T08:00:09.000000Z"
    apiGroups: [{name: network.example, firstSeen: "2026-03-01T08:00:09.000000Z"}]
  - name: policy
    firstSeen: "2026-03-01T08:00:50.000000Z"
    lastSeen: "2026-03-01T08:02:30.000000Z"
    apiGroups: [{name: policy.example, firstSeen: "2026-03-01T08:00:50.000000Z"}]
    services: [{name: policy/hook, firstSeen: "2026-03-01T08:02:30.000000Z"}]
  - name: shop
    firstSeen: "2026-03-01T08:10:00.000000Z"
    lastSeen: "2026-03-01T08:10:00.000000Z"
    services: [{name: shop/hook, firstSeen: "2026-03-01T08:10:00.000000Z"}]
  webhooks:
  - {name: check.shop.example, configuration: shop, kind: Validating, failurePolicy: Fail, service: shop/hook, state: NotReady, reason: UntrustedCertificate}
  webhookGaps:
  - webhook: mutate.policy.example
    type: Admission
    service: policy/hook
    component: policy
    resources: [pods]
    firstFailure: "2026-03-01T08:02:30.100000Z"
    lastFailure: "2026-03-01T08:02:50.000000Z"
    failedOpen: 16
    causes: [{reason: ConnectionRefused, count: 16}]
    state: Recovered
    recoveredAt: "2026-03-01T08:04:00.000000Z"
    recoveryEvidence: Denial
  - webhook: check.shop.example
    type: Admission
    service: shop/hook
    component: shop
    firstFailure: "2026-03-01T08:10:05.000000Z"
    lastFailure: "2026-03-01T08:19:55.000000Z"
    failedClosed: 9
    causes: [{reason: ConnectionRefused, count: 2}, {reason: UntrustedCertificate, count: 7}]
    state: Open
  webhookDowntime:
  - {webhook: mutate.policy.example, service: policy/hook, component: policy, reason: NoEndpoints, from: "2026-03-01T08:02:30.000000Z", to: "2026-03-01T08:03:20.000000Z"}
  - {webhook: check.shop.example, service: shop/hook, component: shop, reason: UntrustedCertificate, from: "2026-03-01T08:10:00.000000Z"}
  etcd:
    episodes:
    - {kind: Stall, start: "2026-03-01T08:00:51.000000Z", end: "2026-03-01T08:00:52.400000Z", slowRequests: 12, maxLatencyMillis: 1400, installing: [policy], delayedLeases: [kube-system/kube-scheduler]}
    - {kind: Outage, start: "2026-03-01T08:06:00.000000Z", end: "2026-03-01T08:06:40.000000Z", errors: 31, apiServers: [kube-apiserver-cp1]}
