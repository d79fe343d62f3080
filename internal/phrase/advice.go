package phrase

import (
	"cmp"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// waitWording is all that is said of a cause or a subcause. What a subcause leaves empty comes from its cause.
type waitWording struct {
	title string
	// now is what to do while something is blocked on it, and next what would remove the wait from the next run. In next,
	// OBJECT stands for the object of the wait.
	now, next string
	// look is where more of it shows.
	look place
}

type place int

const (
	inLogs place = iota + 1
	// inDetail needs no command: the pods' Events say no more than the detail does.
	inDetail
)

// always is for advice that is the same during the wait and after it.
func always(advice string) waitWording { return waitWording{now: advice, next: advice} }

var causeWordings = map[v1alpha1.WaitCause]waitWording{
	v1alpha1.WaitControlPlane: {title: "control plane start", next: "See in the logs of the control plane what it waited for."},
	v1alpha1.WaitSource:       {title: "source", next: "Make sure that OBJECT can be fetched before the install begins."},
	v1alpha1.WaitApply: {title: "applying releases",
		next: "See in the controller's log what made those releases slow to apply, or split them."},
	v1alpha1.WaitRelease:  {title: "failed release", next: "Remove the cause of that failure, so that OBJECT passes on its first try."},
	v1alpha1.WaitResource: {title: "object not ready", next: "Create OBJECT earlier, or see in its Events why it was slow."},
	v1alpha1.WaitUnschedulable: {title: "no node for a pod",
		now:  "Add a node that fits, or change the pod's requests, selector or tolerations.",
		next: "Have a node that fits OBJECT ready before the install."},
	v1alpha1.WaitNode: {title: "node not ready",
		now: "Read the node's conditions and its kubelet's log.", next: "See in the kubelet's log why OBJECT was not ready."},
	v1alpha1.WaitEvicted: {title: "evicted",
		now: "See in the pod's status why its node did not keep it.", next: "See in the Events of OBJECT why its node did not keep its pod."},
	v1alpha1.WaitNetwork: {title: "pod network",
		now: "Check the CNI plugin's pods on that node.", next: "See in the kubelet's log why OBJECT got no sandbox."},
	v1alpha1.WaitVolume: {title: "volumes",
		now: "Check the claim, its StorageClass and the CSI driver.", next: "See in the Events of OBJECT why the volume was late."},
	v1alpha1.WaitMissingObject: {title: "missing object", now: "Create it, or check whatever should create it."},
	v1alpha1.WaitImagePull: {title: "image pulls",
		now: "Check the node's connection to the registry.", next: "Pull those images ahead, or use a registry mirror near the nodes."},
	v1alpha1.WaitImagePullQueue: {title: "queue for image pulls", now: parallelPulls, next: parallelPulls},
	v1alpha1.WaitImageUnavailable: {title: "image not available",
		now:  "Pull the image on the node with crictl pull, or read the pod's Events, to see the whole error.",
		next: "Make sure that the image of OBJECT can be pulled, or pull it ahead."},
	v1alpha1.WaitInitContainer: {title: "init containers", look: inLogs,
		now: "Read the init container's log.", next: "See in its log what the init container of OBJECT does or waits for."},
	v1alpha1.WaitCrashLoop: {title: "crash loop", look: inLogs,
		now:  "Read the container's log, with kubectl logs --previous.",
		next: "See with kubectl logs --previous why OBJECT exited. If it needs something, make it wait for that."},
	v1alpha1.WaitStarting: {title: "running, but not ready", look: inLogs,
		now: "Check the readiness probe and the container's log.", next: "See in the log of OBJECT what it does before it is ready."},
	v1alpha1.WaitJob: {title: "Jobs", look: inLogs,
		now: "Read the log of the Job's pod.", next: "Shorten OBJECT, or let the install go on while it runs."},
	v1alpha1.WaitWebhook: {title: "rejected by a webhook",
		now: "Fix the webhook, or exempt this namespace from it.", next: "Have that webhook answer before anything calls it."},
	v1alpha1.WaitRejected: {title: "rejected by a quota or policy",
		now:  "Read the whole message in the FailedCreate Event.",
		next: "Set the quota, or the policy's exception, for OBJECT before the install."},
	v1alpha1.WaitGate: {title: "behind a gate",
		now: "See what that report waits for.", next: "See with kubectl bootreport show what OBJECT waited for."},
	v1alpha1.WaitRetryBackoff: {title: "retry timers",
		now: "Wait for the next try.", next: "Shorten that timer, or avoid the wait that started it."},
	v1alpha1.WaitIdle:    {title: "idle"},
	v1alpha1.WaitUnknown: {title: "not explained", now: "Run kubectl describe on it."},
}

const (
	parallelPulls = "Set serializeImagePulls: false in the kubelet's configuration."
	cannotStart   = "container cannot start"
)

var subcauseWordings = map[v1alpha1.Subcause]waitWording{
	v1alpha1.SubImageNotFound: {now: "Correct the image's name or tag, or push it.", next: "Push the image of OBJECT before the install."},
	// Registries also deny access to a repository that does not exist.
	v1alpha1.SubPullDenied: {
		now:  "Give the pod imagePullSecrets that the registry accepts, and check that the repository exists.",
		next: "Create the pull Secret of OBJECT before the install."},
	v1alpha1.SubRateLimited:       always("The registry has a rate limit. Pull through a mirror, or with an account that has a higher limit."),
	v1alpha1.SubKubeletPullLimit:  always("Raise registryPullQPS and registryBurst in the kubelet's configuration."),
	v1alpha1.SubShortName:         always("Write the image's name in full, with its registry, such as docker.io/."),
	v1alpha1.SubInvalidImageName:  always("Correct the image's name."),
	v1alpha1.SubNeverPull:         always("Load the image onto the node, or change imagePullPolicy."),
	v1alpha1.SubWrongPlatform:     always("Use an image that is built for the node's architecture, or a node that the image is built for."),
	v1alpha1.SubSignatureRejected: always("Sign the image, or change the node's signature policy."),
	v1alpha1.SubRegistryDNS:       always("Check the registry's host name, and the node's DNS."),
	v1alpha1.SubRegistryTLS: always(
		"Fix the registry's certificate, or give the node's container runtime its CA. Plain HTTP must be allowed there too."),
	v1alpha1.SubRegistryUnreachable: always("Check that the node can reach the registry, through any proxy or firewall."),
	v1alpha1.SubRegistryError:       always("The fault is the registry's. Check its status, or pull through a mirror."),

	v1alpha1.SubOutOfMemory: {look: inDetail, now: "Raise the container's memory limit, or make it use less.", next: "Give OBJECT more memory."},
	v1alpha1.SubLivenessProbe: {
		now:  "Check the livenessProbe's port, path and timeout against the container's log. If it only starts slowly, add a startupProbe.",
		next: "Give OBJECT a startupProbe, so that its livenessProbe does not kill it while it starts."},
	v1alpha1.SubStartupProbe: {
		now:  "Check the startupProbe's port and path against the container's log. If it only starts slowly, raise failureThreshold.",
		next: "Raise the failureThreshold of the startupProbe of OBJECT."},
	v1alpha1.SubNodeRestarted: {title: "node restart", look: inDetail,
		now: "Wait for it to start again. If the restart was not planned, read the node's journal.", next: "Restart the node before the install."},
	v1alpha1.SubNeverRan: {title: cannotStart, look: inDetail,
		now:  "It never ran, so it has no log. Read the runtime's error in the pod's status, with kubectl describe pod.",
		next: "See in the Events of OBJECT why its container could not start."},
	v1alpha1.SubRunsAsRoot: {title: cannotStart, look: inDetail,
		now:  "Set a numeric runAsUser other than 0 in its securityContext, or use an image that has such a user.",
		next: "Set a numeric runAsUser other than 0 for OBJECT."},
	v1alpha1.SubBadCommand: {title: cannotStart, look: inDetail,
		now: "Correct the container's command, or use an image that has it.", next: "Correct the command or the image of OBJECT."},
	v1alpha1.SubMissingKey: {now: "Add that key, or correct its name in the pod's spec.", next: "Add that key before OBJECT starts."},

	v1alpha1.SubNodeLost: {
		now:  "Start the machine or its kubelet, or restore its network. If it is gone for good, delete the Node, which frees its pods.",
		next: "See in the node's journal why its kubelet stopped reporting."},
	v1alpha1.SubNodeNotReady: {
		now:  "See with kubectl describe node why the node is not Ready. A new one needs a CNI plugin.",
		next: "Have the nodes Ready sooner. A new one is not Ready before its CNI plugin runs."},
	v1alpha1.SubNoCNI:         {now: "Install a CNI plugin, or fix its pod on that node.", next: "Install the CNI plugin earlier."},
	v1alpha1.SubNoNodes:       {now: "Add a node, or see in its kubelet's log why none has joined.", next: "Have a node join before the install."},
	v1alpha1.SubNodePressure:  always("See in the node's conditions what it is short of, and free that."),
	v1alpha1.SubNodeDiskFull:  always("Free disk space on the node, or give it a larger disk."),
	v1alpha1.SubNodeLowMemory: always("Set the pods' memory requests to what they use, or give the node more memory."),
	v1alpha1.SubStorageLimit:  always("Raise the pod's ephemeral-storage limit or its emptyDir's sizeLimit, or make it write less."),
	v1alpha1.SubCordoned:      always("Uncordon the node, or add another."),
	v1alpha1.SubTaint: {
		now: "Remove that taint, let the pod tolerate it, or add a node without it.", next: "Remove that taint earlier, or let OBJECT tolerate it."},
	v1alpha1.SubUnnamedTaint: {
		now:  "See the taints with kubectl describe nodes. A node that is not Ready has one, as while it has no CNI plugin.",
		next: "Have the nodes Ready and their taints removed sooner. A new one is tainted until its CNI plugin runs."},
	v1alpha1.SubNoRoom: {
		now:  "Add a node with room, or lower the pod's requests.",
		next: "Add a node with room before the install, or lower the requests of OBJECT."},
	v1alpha1.SubPodConflict:  always("Add a node, run fewer replicas, or relax the rule or the host port that keeps the pods apart."),
	v1alpha1.SubNodeSelector: always("Label a node to match, or correct the pod's nodeSelector or affinity."),
	v1alpha1.SubSchedulingGate: {
		now: "See why the queue or controller that set the gate has not lifted it.", next: "Have the scheduling gate of OBJECT lifted sooner."},
	v1alpha1.SubSchedulerLate: {
		now: "Check that the pod's scheduler runs.", next: "See in the scheduler's log why it was late for OBJECT."},
	v1alpha1.SubPodTerminating: {
		now:  "It goes on once that pod is gone. If that takes long, check the pod's grace period and finalizers.",
		next: "Make the old pod stop sooner, or leave room for one more."},
	v1alpha1.SubVolumeInUse: always("Stop the pod that holds the volume first. A Deployment does that with the strategy Recreate."),

	v1alpha1.SubWebhookDenies: {
		now:  "Read the denial in the FailedCreate Event. Change the pod to suit it, or exempt the pod.",
		next: "Change what that webhook denies, or exempt it, before the install."},
	v1alpha1.SubCreateTimesOut: always("Check that the apiserver can reach each webhook for pods. Its log names the one that hangs."),
	v1alpha1.SubQuota:          {now: "Raise that quota, or give the pods requests and limits that fit it."},
	v1alpha1.SubPodSecurity: {
		now: "Change the pod's securityContext as the FailedCreate Event says, or the namespace's pod-security.kubernetes.io/enforce label."},
	v1alpha1.SubControllerManagerLate: {next: "See in kube-controller-manager's log when it became the leader and started its controllers."},
	v1alpha1.SubControllerLate:        {next: "See in the controller's log why it was late. If it was busy, give it more workers."},
	v1alpha1.SubSlowFetch:             {next: "Make OBJECT smaller, or serve it from nearer the cluster."},
	v1alpha1.SubObjectUnseen:          {next: "See in the Events of OBJECT what it waited for."},
}

// waitWordingOf also takes a cause or a subcause from a newer release.
func waitWordingOf(cause v1alpha1.WaitCause, subcause v1alpha1.Subcause) waitWording {
	wide, narrow := causeWordings[cause], subcauseWordings[subcause]
	return waitWording{
		title: cmp.Or(narrow.title, wide.title, string(cause)),
		now:   cmp.Or(narrow.now, wide.now), next: cmp.Or(narrow.next, wide.next), look: cmp.Or(narrow.look, wide.look),
	}
}

// Fix says what to do about a workload that waits now.
func Fix(cause v1alpha1.WaitCause, subcause v1alpha1.Subcause) string {
	return waitWordingOf(cause, subcause).now
}
