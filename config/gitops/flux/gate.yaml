# The gate is a Kustomization of its own, because Flux checks health only after it has applied everything in one.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: gate
  namespace: flux-system
spec:
  dependsOn:
    - name: infrastructure
  sourceRef:
    kind: GitRepository
    name: flux-system
  # A folder that holds the report and nothing else.
  path: ./gate
  prune: true
  wait: true
  interval: 10m
  retryInterval: 15s
  # Longer than the report's own timeout, so that the report is the one to say what is late.
  timeout: 11m
  # Optional, and needs Flux 2.5: Flux's built-in rules come to the same verdicts. These are a base for your own.
  # Flux itself waits for status.observedGeneration. Use exists, since all is true of a condition that is absent.
  healthCheckExprs:
    - apiVersion: bootreport.dev/v1alpha1
      kind: ClusterBootstrapReport
      failed: status.conditions.exists(c, c.type == 'Stalled' && c.status == 'True')
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
