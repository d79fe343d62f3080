# Kubernetes keeps the Events of cluster-scoped objects, such as reports, in this namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: bootreport-events
  namespace: default
  labels:
    app.kubernetes.io/name: bootreport
rules:
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: bootreport-events
  namespace: default
  labels:
    app.kubernetes.io/name: bootreport
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bootreport-events
subjects:
  - kind: ServiceAccount
    name: bootreport
    namespace: bootreport-system
