apiVersion: v1
kind: Namespace
metadata:
  name: bootreport-system
  labels:
    app.kubernetes.io/name: bootreport
    pod-security.kubernetes.io/enforce: restricted
