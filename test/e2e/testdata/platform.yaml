# The report that config/gitops/hook/wait.yaml waits for.
apiVersion: bootreport.dev/v1alpha1
kind: ClusterBootstrapReport
metadata:
  name: platform
spec:
  webhooks:
    expected: [guard.e2e.bootreport.dev]
