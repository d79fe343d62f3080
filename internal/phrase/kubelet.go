package phrase

import (
	"cmp"
	"fmt"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// kubeletExits have titles that follow a colon.
var kubeletExits = map[v1alpha1.Subcause]Trouble{
	v1alpha1.SubKubeletSwap: {"swap is on", "Run swapoff -a on the node, or set failSwapOn: false in the kubelet's configuration."},
	v1alpha1.SubKubeletCgroupDriver: {"its cgroup driver is not that of the container runtime",
		"Give both the same driver, which is systemd on most machines."},
	v1alpha1.SubKubeletCgroupV1: {"the machine has cgroup v1", "Boot it with cgroup v2, or set failCgroupV1: false in the kubelet's configuration."},
	v1alpha1.SubKubeletCgroups: {"it cannot set up its cgroups",
		"Check that the cpu, cpuset, memory and pids controllers are on. In a container, they must be delegated to it too."},
	v1alpha1.SubKubeletInotify: {"it cannot open or watch more files",
		"Raise fs.inotify.max_user_instances and fs.inotify.max_user_watches. For a node in a container, do that on the host."},
	v1alpha1.SubKubeletRuntime: {"the container runtime does not answer it",
		"Start the runtime, and check its socket's path, and that its CRI plugin is on and serves CRI v1."},
	v1alpha1.SubKubeletNotConfigured: {"its configuration file does not exist",
		"Run kubeadm init or kubeadm join, which writes it. If that has run, see why it stopped."},
	v1alpha1.SubKubeletConfiguration: {"it refuses a flag or its configuration",
		"Correct or remove the setting that its log names. After an upgrade, look in /var/lib/kubelet/kubeadm-flags.env."},
	v1alpha1.SubKubeletCredentials: {"its kubeconfig or certificate is missing or has expired", "Renew them, or join the node again."},
	v1alpha1.SubKubeletCheckpoint: {"its saved CPU or memory state no longer fits",
		"Drain the node, and remove the state file under /var/lib/kubelet that its log names."},
	v1alpha1.SubKubeletKernelSettings: {"it cannot use or set a kernel setting",
		"Set the sysctl, or provide the device, that its log names. A rootless node needs the feature gate KubeletInUserNamespace."},
	v1alpha1.SubKubeletFilesystem: {"it cannot measure its file system",
		"Move /var/lib/kubelet, or the storage of a node in a container, to ext4 or XFS."},
	v1alpha1.SubKubeletDiskFull:  {"the disk is full", "Free disk space on the node."},
	v1alpha1.SubKubeletPortInUse: {"its port is in use", "Stop the other kubelet on that machine, such as one of k3s or MicroK8s."},
	v1alpha1.SubKubeletCSINode: {"it cannot write its CSINode",
		"Check that it can reach the apiserver, and with kubectl bootreport coldstart that no webhook stands in the way."},
	v1alpha1.SubKubeletOutOfMemory: {"it runs out of memory", "Give the node more memory, or reserve some with kubeReserved."},
	v1alpha1.SubKubeletPanic:       {"it panics", "Read the stack trace in its log, and look for a release that fixes it."},
}

// KubeletExit says what is wrong with a node whose kubelet has died.
func KubeletExit(reason v1alpha1.Subcause, count int) string {
	what := "its kubelet has exited"
	if count > 1 {
		what = fmt.Sprintf("its kubelet exits at every start (%d times)", count)
	}
	if title := kubeletExits[reason].Title; title != "" {
		return what + ": " + title
	}
	return what
}

func kubeletFix(reason v1alpha1.Subcause) string {
	return cmp.Or(kubeletExits[reason].Remedy, "Read its last lines before an exit, with journalctl -u kubelet on the node.")
}
