# Optional. A ClusterRole with this label adds to the kinds through which the operator follows a stuck install.
# kube-controller-manager fills in the rules. They are left out here, so that applying this again does not empty them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bootreport-installs
  labels:
    app.kubernetes.io/name: bootreport
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        bootreport.dev/aggregate-to-installs: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: bootreport-installs
  labels:
    app.kubernetes.io/name: bootreport
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: bootreport-installs
subjects:
  - kind: ServiceAccount
    name: bootreport
    namespace: bootreport-system
---
# A new cluster may have no kube-controller-manager yet, so the kinds that bootreport knows are also bound directly.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: bootreport-known-kinds
  labels:
    app.kubernetes.io/name: bootreport
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: bootreport-known-kinds
subjects:
  - kind: ServiceAccount
    name: bootreport
    namespace: bootreport-system
