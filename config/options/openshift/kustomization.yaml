# Reads the kube-apiserver pods of another namespace than kube-system. For another layout, copy this and change the name.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {name: bootreport-logs}
    patch: |
      - {op: replace, path: /metadata/namespace, value: openshift-kube-apiserver}
  - target: {kind: Deployment, name: bootreport}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --apiserver-namespace=openshift-kube-apiserver}
