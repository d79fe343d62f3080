# RBAC cannot select pods by label, so this namespace is the narrowest grant that covers kube-apiserver and etcd.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: bootreport-logs
  namespace: kube-system
  labels:
    app.kubernetes.io/name: bootreport
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: bootreport-logs
  namespace: kube-system
  labels:
    app.kubernetes.io/name: bootreport
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bootreport-logs
subjects:
  - kind: ServiceAccount
    name: bootreport
    namespace: bootreport-system
