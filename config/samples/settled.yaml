# For a CI job that does not know what is being installed: Ready once nothing new has appeared for two minutes, every
# webhook but one can answer, and etcd has kept up for five minutes.
apiVersion: bootreport.dev/v1alpha1
kind: ClusterBootstrapReport
metadata:
  name: settled
spec:
  timeout: 30m
  components:
    settlePeriod: 2m
  webhooks:
    ignore: ["*.preview.example.com"]
  etcd:
    window: 5m
