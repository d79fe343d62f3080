apiVersion: v1
kind: Service
metadata:
  name: bootreport-metrics
  namespace: bootreport-system
  labels:
    app.kubernetes.io/name: bootreport
spec:
  selector:
    app.kubernetes.io/name: bootreport
    app.kubernetes.io/component: manager
  ports:
    - name: metrics
      port: 443
      targetPort: metrics
      appProtocol: https
