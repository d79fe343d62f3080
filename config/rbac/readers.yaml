# For people and tools that read reports. It is not aggregated into view: a report names Services of all namespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bootreport-viewer
  labels:
    app.kubernetes.io/name: bootreport
rules:
  - apiGroups: [bootreport.dev]
    resources: [clusterbootstrapreports]
    verbs: [get, list, watch]
  # A stored Ready counts only while the operator runs.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [bootreport]
    verbs: [list]
---
# For whatever scrapes the operator.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bootreport-metrics-reader
  labels:
    app.kubernetes.io/name: bootreport
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
