# A gate for EKS, GKE, AKS, k3s and other clusters that have no kube-apiserver pod whose log could be read.
apiVersion: bootreport.dev/v1alpha1
kind: ClusterBootstrapReport
metadata:
  name: managed
spec:
  readyWhen: [ComponentsInstalled, WebhooksReady]
  timeout: 10m
  components:
    expected: [kyverno]
  webhooks:
    expected: [kyverno/*]
