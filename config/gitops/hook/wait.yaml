# Blocks a Helm install or upgrade, or an Argo CD sync, until the report "platform" is Ready. Put this file into the
# chart's templates or the Application's folder, set the image, and replace every "platform" with the report's name.
# Where several releases use it, give each its own object names.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: wait-for-platform
  namespace: bootreport-system
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    argocd.argoproj.io/hook: PreSync
    argocd.argoproj.io/sync-wave: "-1"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bootreport-wait-for-platform
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    argocd.argoproj.io/hook: PreSync
    argocd.argoproj.io/sync-wave: "-1"
rules:
  - apiGroups: [bootreport.dev]
    resources: [clusterbootstrapreports]
    resourceNames: [platform]
    verbs: [get, list, watch]
  # A stored Ready counts only while the operator runs.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [bootreport]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: bootreport-wait-for-platform
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    argocd.argoproj.io/hook: PreSync
    argocd.argoproj.io/sync-wave: "-1"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: bootreport-wait-for-platform
subjects:
  - kind: ServiceAccount
    name: wait-for-platform
    namespace: bootreport-system
---
apiVersion: batch/v1
kind: Job
metadata:
  name: wait-for-platform
  namespace: bootreport-system
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    # A failed Job stays until the next try: its log says what it waited for.
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    argocd.argoproj.io/hook: PreSync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation,HookSucceeded
spec:
  # The command itself keeps waiting during apiserver restarts.
  backoffLimit: 0
  # Also ends a Job whose pod a broken webhook keeps from being created.
  activeDeadlineSeconds: 290
  template:
    spec:
      serviceAccountName: wait-for-platform
      restartPolicy: Never
      nodeSelector:
        kubernetes.io/os: linux
      # Early in a bootstrap there may be no other node.
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: wait
          image: bootreport:latest
          imagePullPolicy: IfNotPresent
          # Shorter than Helm's default --timeout of 5m.
          command: [/kubectl-bootreport, wait, platform, --timeout=4m]
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
