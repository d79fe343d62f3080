# After the gate: everything that the webhooks check.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: apps
  namespace: flux-system
spec:
  dependsOn:
    - name: gate
  sourceRef:
    kind: GitRepository
    name: flux-system
  path: ./apps
  prune: true
  interval: 10m
