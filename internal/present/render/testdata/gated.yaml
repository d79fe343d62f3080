# A made-up bootstrap in which a gate prevented every failed call.
apiVersion: bootreport.dev/v1alpha1
kind: ClusterBootstrapReport
metadata: {name: platform}
status:
  conditions:
  - {type: Ready, status: "True", reason: Latched, message: "Ready, and latched."}
  - {type: WebhooksReady, status: "True", reason: AllReady, message: "3 webhooks are ready."}
  summary: {components: 4}
  coverage: {firstBoot: true, from: "2026-03-01T08:00:00.000000Z", etcdLatencySources: [Metrics]}
  apiServers:
  - {name: kube-apiserver-cp1, version: v1.34.1, startedAt: "2026-03-01T08:00:00.000000Z"}
  components:
  - name: ingress
    firstSeen: "2026-03-01T08:00:20.000000Z"
    lastSeen: "2026-03-01T08:00:20.000000Z"
    services: [{name: ingress/hook, firstSeen: "2026-03-01T08:00:20.000000Z"}]
  - name: policy
    firstSeen: "2026-03-01T08:00:40.000000Z"
    lastSeen: "2026-03-01T08:00:40.000000Z"
    services: [{name: policy/hook, firstSeen: "2026-03-01T08:00:40.000000Z"}]
  - name: certs
    firstSeen: "2026-03-01T08:00:50.000000Z"
    lastSeen: "2026-03-01T08:00:50.000000Z"
    services: [{name: certs/hook, firstSeen: "2026-03-01T08:00:50.000000Z"}]
  - name: shop
    firstSeen: "2026-03-01T08:04:13.000000Z"
    lastSeen: "2026-03-01T08:04:13.000000Z"
    services: [{name: shop/db, firstSeen: "2026-03-01T08:04:13.000000Z"}]
  webhookDowntime:
  - {webhook: check.ingress.example, service: ingress/hook, component: ingress, reason: NoEndpoints, from: "2026-03-01T08:00:20.000000Z", to: "2026-03-01T08:00:28.000000Z"}
  - {webhook: check.policy.example, service: policy/hook, component: policy, reason: NoEndpoints, from: "2026-03-01T08:00:40.000000Z", to: "2026-03-01T08:02:10.000000Z"}
  - {webhook: check.certs.example, service: certs/hook, component: certs, reason: NoEndpoints, from: "2026-03-01T08:00:50.000000Z", to: "2026-03-01T08:02:10.000000Z"}
  - {webhook: check.certs.example, service: certs/hook, component: certs, reason: MissingCABundle, from: "2026-03-01T08:02:10.000000Z", to: "2026-03-01T08:03:50.000000Z"}
