# Made-up saved objects, with no log: a deadlock, a release that has given up, and a Job that nothing waits for.
apiVersion: bootreport.dev/v1alpha1
kind: ClusterBootstrapReport
metadata: {name: cluster}
status:
  conditions:
  - {type: Ready, status: "False", reason: Stuck, message: "Kustomization/flux-system/auth: 3 Kustomizations wait for each other."}
  - {type: LogsAvailable, status: Unknown, reason: NotInEvidence, message: The saved logs hold no line from kube-apiserver.}
  - {type: ComponentsInstalled, status: "True", reason: NothingExpected, message: The spec expects no component.}
  - {type: WebhooksReady, status: Unknown, reason: NotInEvidence, message: Only kube-apiserver's log shows webhook calls.}
  - {type: InstallsHealthy, status: "False", reason: Stuck, message: "Kustomization/flux-system/auth: 3 Kustomizations wait for each other."}
  - {type: EtcdHealthy, status: Unknown, reason: LatencyInvisible, message: Start kube-apiserver with --vmodule=trace=2.}
  summary: {workloads: 1, blockedWorkloads: 1}
  coverage:
    to: "2026-03-01T08:10:00.000000Z"
    blindSpots:
    - {reason: EtcdLatencyInvisible, message: Start kube-apiserver with --vmodule=trace=2.}
    - {reason: NoAPIServerLog, message: No kube-apiserver log has been read.}
    - {reason: WebhooksNotProbed, message: A log shows failed calls only.}
  stuck:
  - root: Kustomization/flux-system/auth
    cause: Deadlock
    detail: 3 Kustomizations wait for each other
    since: "2026-03-01T08:01:00.000000Z"
    deadlock: true
    chain: [Kustomization/flux-system/users, Kustomization/flux-system/gateway]
    blocks: [Kustomization/flux-system/gateway, Kustomization/flux-system/users, Kustomization/flux-system/portal]
  - root: HelmRelease/billing/ledger
    cause: GaveUp
    detail: it has given up after 1 attempt, and its cause has gone
    since: "2026-03-01T08:06:00.000000Z"
    chain: [Kustomization/flux-system/billing]
    blocks: [Kustomization/flux-system/billing]
  workloads:
  - {name: Job/billing/seed, createdAt: "2026-03-01T08:00:00.000000Z", state: Blocked, cause: Job, detail: it has failed}
