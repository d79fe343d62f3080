# A gate for a rollout: Ready once cert-manager and ingress-nginx are installed and their webhooks can answer.
apiVersion: bootreport.dev/v1alpha1
kind: ClusterBootstrapReport
metadata:
  name: platform
spec:
  latch: true
  # Change it together with the add-ons' versions, so that the next rollout waits again.
  revision: "1"
  timeout: 10m
  components:
    expected: [cert-manager, ingress-nginx]
  webhooks:
    expected: [webhook.cert-manager.io, validate.nginx.ingress.kubernetes.io]
