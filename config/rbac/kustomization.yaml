# "make generate" copies these files into the Helm chart.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service-account.yaml
  - cluster.yaml
  - workloads.yaml
  - known-kinds.yaml
  - installs.yaml
  - control-plane.yaml
  - state.yaml
  - events.yaml
  - readers.yaml
