apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: bootreport
  labels:
    app.kubernetes.io/name: bootreport
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: bootreport
  endpoints:
    - port: metrics
      scheme: https
      # Prometheus's own token: bind its ServiceAccount to the ClusterRole bootreport-metrics-reader.
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        # The certificate is self-signed unless the manager is given --metrics-cert-dir.
        insecureSkipVerify: true
