# Generated from internal/history/resource/kinds.go by "make generate". DO NOT EDIT.
# Optional. The releases, their sources, and what those can wait for. Each of the last is read only once an unready
# object leads to it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bootreport-known-kinds
  labels:
    app.kubernetes.io/name: bootreport
    bootreport.dev/aggregate-to-installs: "true"
rules:
  - apiGroups: [""]
    resources: [persistentvolumeclaims, nodes, namespaces]
    verbs: [list, watch]
  - apiGroups: ["acme.cert-manager.io"]
    resources: [orders, challenges]
    verbs: [list, watch]
  - apiGroups: ["argoproj.io"]
    resources: [applications]
    verbs: [list, watch]
  - apiGroups: ["bitnami.com"]
    resources: [sealedsecrets]
    verbs: [list, watch]
  - apiGroups: ["cert-manager.io"]
    resources: [certificates, certificaterequests, issuers, clusterissuers]
    verbs: [list, watch]
  - apiGroups: ["external-secrets.io"]
    resources: [externalsecrets, secretstores, clustersecretstores]
    verbs: [list, watch]
  - apiGroups: ["gateway.networking.k8s.io"]
    resources: [gateways, gatewayclasses]
    verbs: [list, watch]
  - apiGroups: ["helm.toolkit.fluxcd.io"]
    resources: [helmreleases]
    verbs: [list, watch]
  - apiGroups: ["kustomize.toolkit.fluxcd.io"]
    resources: [kustomizations]
    verbs: [list, watch]
  - apiGroups: ["networking.k8s.io"]
    resources: [ingresses]
    verbs: [list, watch]
  - apiGroups: ["source.toolkit.fluxcd.io"]
    resources: [gitrepositories, ocirepositories, helmrepositories, buckets, helmcharts]
    verbs: [list, watch]
  - apiGroups: ["storage.k8s.io"]
    resources: [storageclasses]
    verbs: [list, watch]
