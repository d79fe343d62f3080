image:
  # There is no published image: build one with "make image" or "make image-push".
  repository: bootreport
  tag: latest
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Where kube-apiserver's pods are. The operator may read logs in this namespace only.
controlPlane:
  # false leaves out the Role, for a cluster with no such pod. GKE Autopilot may refuse a Role in kube-system.
  readLogs: true
  namespace: kube-system
  # A label selector and a container name, for a layout that the operator does not find by itself.
  selector: ""
  container: ""

# Read pods, their owners, Events, releases and what those wait for in every namespace, for the critical path,
# WorkloadsReady and InstallsHealthy.
workloads:
  enabled: true

# Start on a control-plane node before there is a CNI plugin, kube-proxy or DNS. The release's namespace must allow
# the Pod Security level "privileged".
hostNetwork:
  enabled: false
  # How to reach kube-apiserver without its Service. An empty host is the node's own address.
  apiServerHost: ""
  apiServerPort: 6443

ports:
  metrics: 18443
  health: 18081

# Send a dry-run review of a made-up object to a webhook, where a handshake is not proof enough.
reviewWebhooks: true
# Connect to the endpoint addresses of webhooks and of kube-apiserver, to check each replica.
probeEndpoints: true
# From 0 to 5. At 1, the log says why each verdict changed.
logVerbosity: 0

# More flags for the manager, such as --probe-webhooks=false.
extraArgs: []

resources:
  requests:
    cpu: 20m
    memory: 64Mi
  limits:
    memory: 256Mi
# Keep this about 50 MiB below the memory limit.
goMemLimit: 200MiB

priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
  - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
  - {key: CriticalAddonsOnly, operator: Exists}
