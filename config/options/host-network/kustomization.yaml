# Starts the operator before there is a CNI plugin, kube-proxy or DNS: on a control-plane node, talking to the
# kube-apiserver beside it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Namespace, name: bootreport-system}
    patch: |
      # No stricter level of Pod Security allows the host network.
      - {op: replace, path: /metadata/labels/pod-security.kubernetes.io~1enforce, value: privileged}
  - target: {kind: Deployment, name: bootreport}
    path: deployment.yaml
