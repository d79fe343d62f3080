# Leaves out the permission to read pods, their owners, Events, releases and what those wait for, in every namespace.
# docs/install.md says what is then missing.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {group: rbac.authorization.k8s.io, name: bootreport-(workloads|installs|known-kinds)}
    patch: |
      $patch: delete
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: bootreport-workloads}
