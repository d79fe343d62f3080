# Do not set "namespace" here or in an overlay: it would also move the Roles that belong in kube-system and default.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crd
  - ../rbac
  - ../manager
