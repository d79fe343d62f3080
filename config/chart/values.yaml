image:
  # There is no published image: build one with "make image" or "make image-push".
  repository: bootreport
  tag: latest
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Where kube-apiserver's pods are. The operator may read logs in this namespace only.
controlPlane:
  namespace: kube-system
  # A label selector and a container name, for a layout that the operator does not find by itself.
  selector: ""
  container: ""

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
