# A made-up install that is slow, and then stuck.
apiVersion: bootreport.dev/v1alpha1
kind: ClusterBootstrapReport
metadata: {name: cluster, generation: 1}
status:
  observedGeneration: 1
  conditions:
  - {type: Ready, status: "True", reason: NothingExpected, message: "No fault now."}
  - {type: WebhooksReady, status: "True", reason: WebhooksReady, message: No webhook is registered.}
  - {type: InstallsHealthy, status: "False", reason: Stuck, message: "Issuer/shop/ca: Secret shop/ca-key not found."}
  stuck:
  - root: Issuer/shop/ca
    cause: Failed
    detail: Secret shop/ca-key not found
    since: "2026-03-01T08:03:50.000000Z"
    chain: [HelmRelease/shop/web, Deployment/shop/web, Secret/shop/web-tls, Certificate/shop/web]
    blocks: [Certificate/shop/web, Secret/shop/web-tls, Deployment/shop/web, HelmRelease/shop/web, HelmRelease/shop/admin]
  summary: {components: 2, workloads: 4, blockedWorkloads: 1}
  coverage: {firstBoot: true, from: "2026-03-01T08:00:00.000000Z", etcdLatencySources: [Metrics]}
  apiServers: [{name: kube-apiserver-cp1, version: v1.34.0, startedAt: "2026-03-01T08:00:00.000000Z"}]
  components:
  - name: db
    firstSeen: "2026-03-01T08:00:10.000000Z"
    lastSeen: "2026-03-01T08:00:10.000000Z"
    services: [{name: shop/db, firstSeen: "2026-03-01T08:00:10.000000Z"}]
  - name: shop
    firstSeen: "2026-03-01T08:04:00.000000Z"
    lastSeen: "2026-03-01T08:04:00.000000Z"
    services: [{name: shop/web, firstSeen: "2026-03-01T08:04:00.000000Z"}]
  workloads:
  - name: Deployment/shop/web
    component: shop
    createdAt: "2026-03-01T08:04:00.000000Z"
    state: Blocked
    cause: MissingObject
    detail: Secret shop/web-tls not found
    phases: [{from: "2026-03-01T08:04:00.000000Z", cause: MissingObject}]
  - name: StatefulSet/shop/db
    component: db
    createdAt: "2026-03-01T08:00:10.000000Z"
    readyAt: "2026-03-01T08:03:30.000000Z"
    state: Ready
    phases:
    - {from: "2026-03-01T08:00:10.000000Z", to: "2026-03-01T08:02:50.000000Z", cause: ImagePull}
    - {from: "2026-03-01T08:02:50.000000Z", to: "2026-03-01T08:03:30.000000Z", cause: CrashLoop}
  - name: DaemonSet/logs/agent
    createdAt: "2026-03-01T08:00:20.000000Z"
    readyAt: "2026-03-01T08:04:40.000000Z"
    state: Ready
    phases: [{from: "2026-03-01T08:00:20.000000Z", to: "2026-03-01T08:04:40.000000Z", cause: Starting}]
  - name: Deployment/shop/cache
    component: shop
    createdAt: "2026-03-01T08:04:00.000000Z"
    readyAt: "2026-03-01T08:04:03.000000Z"
    state: Ready
    phases: [{from: "2026-03-01T08:04:00.000000Z", to: "2026-03-01T08:04:03.000000Z", cause: Starting}]
  criticalPath:
  - {from: "2026-03-01T08:00:00.000000Z", to: "2026-03-01T08:00:10.000000Z", cause: ControlPlane}
  - {from: "2026-03-01T08:00:10.000000Z", to: "2026-03-01T08:02:50.000000Z", cause: ImagePull, workload: StatefulSet/shop/db, detail: "db:1, 412 MB", inferred: true}
  - {from: "2026-03-01T08:02:50.000000Z", to: "2026-03-01T08:03:30.000000Z", cause: CrashLoop, workload: StatefulSet/shop/db, detail: container db exits with 3, inferred: true}
  - {from: "2026-03-01T08:03:30.000000Z", to: "2026-03-01T08:04:00.000000Z", cause: Idle, detail: before Deployment/shop/web}
  - {from: "2026-03-01T08:04:00.000000Z", to: "2026-03-01T08:05:00.000000Z", cause: MissingObject, workload: Deployment/shop/web, detail: Secret shop/web-tls not found, ongoing: true}
