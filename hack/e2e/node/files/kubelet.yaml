apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /etc/kubernetes/manifests
authentication:
  x509:
    clientCAFile: /etc/kubernetes/pki/ca.crt

# A fifth of the default, so that a test fills it sooner. The log of a boot still fits.
containerLogMaxSize: 2Mi
containerLogMonitorInterval: 3s

# Take the machine as it is.
protectKernelDefaults: true
failSwapOn: false
oomScoreAdj: 0
maxOpenFiles: {{.OpenFiles}}
makeIPTablesUtilChains: false
volumePluginDir: /var/lib/volume-plugins

# The disk is memory, and an image that was collected could not be pulled again.
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard:
  memory.available: 50Mi
