# The checkpoint, and the lease of --leader-elect. RBAC cannot limit create to a name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: bootreport-state
  namespace: bootreport-system
  labels:
    app.kubernetes.io/name: bootreport
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [bootreport-checkpoint]
    verbs: [get, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [bootreport]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: bootreport-state
  namespace: bootreport-system
  labels:
    app.kubernetes.io/name: bootreport
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bootreport-state
subjects:
  - kind: ServiceAccount
    name: bootreport
    namespace: bootreport-system
