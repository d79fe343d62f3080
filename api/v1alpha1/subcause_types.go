package v1alpha1

// Subcause narrows a cause where the evidence does, and decides the advice.
// Examples are RateLimited, ShortName, OutOfMemory, LivenessProbe, NodeLost and
// NoCNI. Later releases may add more.
// +kubebuilder:validation:MaxLength=64
type Subcause string

// Why an image is not available.
const (
	SubImageNotFound       Subcause = "ImageNotFound"
	SubPullDenied          Subcause = "PullDenied"
	SubRateLimited         Subcause = "RateLimited"
	SubKubeletPullLimit    Subcause = "KubeletPullLimit"
	SubShortName           Subcause = "ShortName"
	SubInvalidImageName    Subcause = "InvalidImageName"
	SubNeverPull           Subcause = "NeverPull"
	SubWrongPlatform       Subcause = "WrongPlatform"
	SubSignatureRejected   Subcause = "SignatureRejected"
	SubRegistryDNS         Subcause = "RegistryDNS"
	SubRegistryTLS         Subcause = "RegistryTLS"
	SubRegistryUnreachable Subcause = "RegistryUnreachable"
	SubRegistryError       Subcause = "RegistryError"
)

// Why a container does not run.
const (
	SubOutOfMemory   Subcause = "OutOfMemory"
	SubLivenessProbe Subcause = "LivenessProbe"
	SubStartupProbe  Subcause = "StartupProbe"
	SubNodeRestarted Subcause = "NodeRestarted"
	SubNeverRan      Subcause = "NeverRan"
	SubRunsAsRoot    Subcause = "RunsAsRoot"
	SubBadCommand    Subcause = "BadCommand"
	SubMissingKey    Subcause = "MissingKey"
)

// Why a pod has no node, or has lost it.
const (
	SubNodeLost       Subcause = "NodeLost"
	SubNodeNotReady   Subcause = "NodeNotReady"
	SubNoCNI          Subcause = "NoCNI"
	SubNoNodes        Subcause = "NoNodes"
	SubNodePressure   Subcause = "NodePressure"
	SubNodeDiskFull   Subcause = "NodeDiskFull"
	SubNodeLowMemory  Subcause = "NodeLowMemory"
	SubStorageLimit   Subcause = "StorageLimit"
	SubCordoned       Subcause = "Cordoned"
	SubTaint          Subcause = "Taint"
	SubUnnamedTaint   Subcause = "UnnamedTaint"
	SubNoRoom         Subcause = "NoRoom"
	SubPodConflict    Subcause = "PodConflict"
	SubNodeSelector   Subcause = "NodeSelector"
	SubSchedulingGate Subcause = "SchedulingGate"
	SubSchedulerLate  Subcause = "SchedulerLate"
	SubPodTerminating Subcause = "PodTerminating"
	SubVolumeInUse    Subcause = "VolumeInUse"
)

// Why a pod was not created, or a release did not go on.
const (
	SubWebhookDenies         Subcause = "WebhookDenies"
	SubCreateTimesOut        Subcause = "CreateTimesOut"
	SubQuota                 Subcause = "Quota"
	SubPodSecurity           Subcause = "PodSecurity"
	SubControllerManagerLate Subcause = "ControllerManagerLate"
	SubControllerLate        Subcause = "ControllerLate"
	SubSlowFetch             Subcause = "SlowFetch"
	SubObjectAbsent          Subcause = "ObjectAbsent"
	SubObjectUnseen          Subcause = "ObjectUnseen"
)

// Why a kubelet exits.
const (
	SubKubeletSwap           Subcause = "KubeletSwap"
	SubKubeletCgroupDriver   Subcause = "KubeletCgroupDriver"
	SubKubeletCgroupV1       Subcause = "KubeletCgroupV1"
	SubKubeletCgroups        Subcause = "KubeletCgroups"
	SubKubeletInotify        Subcause = "KubeletInotify"
	SubKubeletRuntime        Subcause = "KubeletRuntime"
	SubKubeletNotConfigured  Subcause = "KubeletNotConfigured"
	SubKubeletConfiguration  Subcause = "KubeletConfiguration"
	SubKubeletCredentials    Subcause = "KubeletCredentials"
	SubKubeletCheckpoint     Subcause = "KubeletCheckpoint"
	SubKubeletKernelSettings Subcause = "KubeletKernelSettings"
	SubKubeletFilesystem     Subcause = "KubeletFilesystem"
	SubKubeletDiskFull       Subcause = "KubeletDiskFull"
	SubKubeletPortInUse      Subcause = "KubeletPortInUse"
	SubKubeletCSINode        Subcause = "KubeletCSINode"
	SubKubeletOutOfMemory    Subcause = "KubeletOutOfMemory"
	SubKubeletPanic          Subcause = "KubeletPanic"
)
