# Generated from config/rbac/*.yaml by "make generate". DO NOT EDIT.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bootreport
  labels:
    app.kubernetes.io/name: bootreport
rules:
  # It creates the default report, and never changes a spec.
  - apiGroups: [bootreport.dev]
    resources: [clusterbootstrapreports]
    verbs: [get, list, watch, create]
  - apiGroups: [bootreport.dev]
    resources: [clusterbootstrapreports/status]
    verbs: [update]
  # What is installed, and whether its webhooks can answer.
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list, watch]
  # Their labels show that no request can reach a webhook, because no namespace opts in.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  # The apiserver's own count of webhook calls and etcd latency.
  - nonResourceURLs: [/metrics]
    verbs: [get]
  # To check whoever asks for the operator's metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: bootreport
  labels:
    app.kubernetes.io/name: bootreport
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: bootreport
subjects:
  - kind: ServiceAccount
    name: bootreport
    namespace: {{ .Release.Namespace | quote }}
---
{{- if dig "controlPlane" "readLogs" true .Values.AsMap }}
# RBAC cannot select pods by label, so this namespace is the narrowest grant that covers kube-apiserver and etcd.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: bootreport-logs
  namespace: {{ .Values.controlPlane.namespace | quote }}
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
  namespace: {{ .Values.controlPlane.namespace | quote }}
  labels:
    app.kubernetes.io/name: bootreport
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bootreport-logs
subjects:
  - kind: ServiceAccount
    name: bootreport
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
---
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
    namespace: {{ .Release.Namespace | quote }}
---
{{- if dig "workloads" "enabled" true .Values.AsMap }}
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
    namespace: {{ .Release.Namespace | quote }}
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
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
---
{{- if dig "workloads" "enabled" true .Values.AsMap }}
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
{{- end }}
---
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
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: bootreport
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: bootreport
---
# The checkpoint, and the lease of --leader-elect. RBAC cannot limit create to a name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: bootreport-state
  namespace: {{ .Release.Namespace | quote }}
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
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: bootreport
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bootreport-state
subjects:
  - kind: ServiceAccount
    name: bootreport
    namespace: {{ .Release.Namespace | quote }}
---
{{- if dig "workloads" "enabled" true .Values.AsMap }}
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
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
