# Optional. Without it there is no critical path, WorkloadsReady or InstallsHealthy, and a gate does not see a rollout
# behind a webhook. A pod's spec can hold credentials in its environment. The operator keeps none of it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bootreport-workloads
  labels:
    app.kubernetes.io/name: bootreport
rules:
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: bootreport-workloads
  labels:
    app.kubernetes.io/name: bootreport
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: bootreport-workloads
subjects:
  - kind: ServiceAccount
    name: bootreport
    namespace: bootreport-system
