apiVersion: bootreport.dev/v1alpha1
kind: ClusterBootstrapReport
metadata:
  name: {{ .Release.Name | quote }}
spec:
  {{- /* Every upgrade is a new generation, so a latched gate waits again. */}}
  {{- merge (dict "revision" (toString .Release.Revision)) .Values.spec | toYaml | nindent 2 }}
