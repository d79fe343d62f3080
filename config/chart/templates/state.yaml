{{- /* The operator fills these in. They are here only so that helm uninstall removes them: it leaves the namespace. */ -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: bootreport-checkpoint
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: bootreport
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: bootreport
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: bootreport
