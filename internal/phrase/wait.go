package phrase

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// waitWording is a cause as a heading, what to do while a workload is blocked on it, and what would save its time.
type waitWording struct{ title, fix, saving string }

var waitWordings = map[v1alpha1.WaitCause]waitWording{
	v1alpha1.WaitControlPlane: {title: "control plane start", saving: "Pull the control plane's images ahead, and give etcd a fast disk."},
	v1alpha1.WaitUnschedulable: {"no node for a pod",
		"Add a node that fits, or change the pod's requests, selector or tolerations.",
		"Have a fitting node Ready before the install, or add the toleration. A not-ready taint means that the CNI plugin came late."},
	v1alpha1.WaitNetwork: {"pod network",
		"Check the CNI plugin's pods on that node.",
		"Install the CNI plugin first, and pull its images ahead."},
	v1alpha1.WaitVolume: {"volumes",
		"Check the claim, its StorageClass and the CSI driver.",
		"Install the CSI driver, and create the claim, before the workload."},
	v1alpha1.WaitMissingObject: {"missing Secret, ConfigMap or ServiceAccount",
		"Create it, or check whatever should create it.",
		"Create it before the workload, or set optional: true. The kubelet's retries grow to two minutes."},
	v1alpha1.WaitImagePull: {"image pulls",
		"Check the node's connection to the registry.",
		"Pull those images ahead, or use a registry mirror near the nodes."},
	v1alpha1.WaitImagePullQueue: {title: "queue for image pulls", saving: "Set serializeImagePulls: false in the kubelet's configuration."},
	v1alpha1.WaitImageUnavailable: {"image not available",
		"Check the image's name and tag, and the pod's imagePullSecrets.",
		"Push the image, and create its pull Secret, before the install. The kubelet's retries grow to five minutes."},
	v1alpha1.WaitInitContainer: {"init containers",
		"Read the init container's log.",
		"See what the init container waits for, and start that earlier."},
	v1alpha1.WaitCrashLoop: {"crash loop",
		"Read the container's log, with kubectl logs --previous.",
		"Make the container wait for what it needs instead of exiting. The delay between restarts grows from ten seconds to five minutes."},
	v1alpha1.WaitStarting: {"running, but not ready",
		"Check the readiness probe and the container's log.",
		"Lower the probes' initialDelaySeconds and periodSeconds, or see in its log what the program waits for."},
	v1alpha1.WaitJob: {"Jobs", "Read the log of the Job's pod.", "Shorten the Job, or let the installer go on while it runs."},
	v1alpha1.WaitWebhook: {"rejected by a webhook",
		"Fix the webhook, or exempt this namespace from it.",
		"Put the install behind a gate on that webhook: see --print-gate."},
	v1alpha1.WaitRejected: {"rejected by a quota or policy",
		"Read the whole message in the FailedCreate Event.",
		"Set the quota or the policy's exception before the install."},
	v1alpha1.WaitGate: {title: "behind a gate", saving: "See what that report waited for, or lower its stableFor."},
	v1alpha1.WaitRetryBackoff: {title: "retry timers",
		saving: "Avoid the first failure with a gate: a controller doubles its wait after each. For Flux's polls, lower --requeue-dependency."},
	v1alpha1.WaitIdle: {title: "idle", saving: "The installer was not waiting for any workload. Look in it for a sleep, a poll or work outside the cluster."},
	v1alpha1.WaitUnknown: {"not explained",
		"Run kubectl describe on it.",
		"Events expire after an hour, and a deleted pod's status is lost. Wrap the install in kubectl bootreport record."},
}

// WaitTitle names a cause in a few words. One from a newer release is returned as it is.
func WaitTitle(cause v1alpha1.WaitCause) string {
	return cmp.Or(waitWordings[cause].title, string(cause))
}

// Fix says what to do about a workload that waits for a cause now.
func Fix(cause v1alpha1.WaitCause) string { return cmp.Or(waitWordings[cause].fix, Saving(cause)) }

// Saving says what would save the time of a cause in the next run.
func Saving(cause v1alpha1.WaitCause) string { return waitWordings[cause].saving }

// Waiting says what a workload waits for, to follow a colon.
func Waiting(cause v1alpha1.WaitCause, detail string) string {
	switch cause {
	case v1alpha1.WaitImagePull:
		return "pulling " + detail
	case v1alpha1.WaitImagePullQueue:
		return "its pull waits " + detail
	}
	return cmp.Or(detail, WaitTitle(cause))
}

// Unready says why a workload is not ready, in a sentence without its full stop.
func Unready(workload string, blocked bool, cause v1alpha1.WaitCause, detail string) string {
	if blocked {
		return workload + " is blocked: " + Waiting(cause, detail)
	}
	return workload + " is not ready: " + Waiting(cause, detail)
}

// Nearest returns up to three names that a glob which matches nothing may have meant, the likeliest first.
func Nearest(glob string, names []string) []string {
	wanted := strings.Trim(glob, "*")
	_, wantedLast, _ := strings.Cut(wanted, "/")
	distances := map[string]int{}
	for _, name := range names {
		allowed := max(1, len(wanted)/4)
		_, last, _ := strings.Cut(name, "/")
		switch {
		case name == "" || wanted == "":
		case len(name) <= len(wanted)+allowed && len(name) >= len(wanted)-allowed && levenshtein.ComputeDistance(wanted, name) <= allowed:
			distances[name] = levenshtein.ComputeDistance(wanted, name)
		case strings.Contains(name, wanted), last != "" && last == wantedLast: // A part of it, or the wrong namespace.
			distances[name] = allowed + len(name)
		}
	}
	near := slices.SortedFunc(maps.Keys(distances), func(a, b string) int { return cmp.Or(distances[a]-distances[b], cmp.Compare(a, b)) })
	return near[:min(len(near), 3)]
}
