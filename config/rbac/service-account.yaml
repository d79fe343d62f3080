apiVersion: v1
kind: ServiceAccount
metadata:
  name: bootreport
  namespace: bootreport-system
  labels:
    app.kubernetes.io/name: bootreport
