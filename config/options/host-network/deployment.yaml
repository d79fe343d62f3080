- {op: add, path: /spec/template/spec/hostNetwork, value: true}
- {op: add, path: /spec/template/spec/dnsPolicy, value: Default}
# By presence, since distributions give the label different values.
- op: add
  path: /spec/template/spec/affinity
  value:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: node-role.kubernetes.io/control-plane, operator: Exists}
- op: add
  path: /spec/template/spec/tolerations/-
  value: {key: node.kubernetes.io/not-ready, operator: Exists}
- op: add
  path: /spec/template/spec/tolerations/-
  value: {key: node.kubernetes.io/network-unavailable, operator: Exists}
- op: add
  path: /spec/template/spec/tolerations/-
  value: {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists}
- op: add
  path: /spec/template/spec/containers/0/env/-
  value:
    name: KUBERNETES_SERVICE_HOST
    valueFrom:
      fieldRef:
        fieldPath: status.hostIP
- op: add
  path: /spec/template/spec/containers/0/env/-
  value: {name: KUBERNETES_SERVICE_PORT, value: "6443"}
