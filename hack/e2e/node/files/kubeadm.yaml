apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint:
  advertiseAddress: {{.Address}}
nodeRegistration:
  name: {{.Name}}
  criSocket: unix:///run/containerd/containerd.sock
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: {{.Version}}
imageRepository: localhost/node
# RSA keys take seconds to make.
encryptionAlgorithm: ECDSA-P256
networking:
  serviceSubnet: {{.Services}}
etcd:
  local:
    imageTag: {{.Version}}
# Without leases these two live through a killed apiserver, and do not hold up the next test with their back-off.
scheduler:
  extraArgs:
    - {name: leader-elect, value: "false"}
controllerManager:
  extraArgs:
    - {name: leader-elect, value: "false"}
    - {name: flex-volume-plugin-dir, value: /var/lib/volume-plugins}
  # By default the kubelet would make this directory under the machine's /usr.
  extraVolumes:
    - name: flexvolume-dir
      hostPath: /var/lib/volume-plugins
      mountPath: /var/lib/volume-plugins
      pathType: DirectoryOrCreate
