package phrase

import (
	"cmp"
	"strings"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// Root gives a root with what is wrong with it, in a sentence without its full stop.
func Root(s *v1alpha1.Stuck) string { return s.Root + ": " + cmp.Or(s.Detail, string(s.Cause)) }

// RootWithFix gives a root and its fix in one line. The command comes last, so that it can be copied.
func RootWithFix(s *v1alpha1.Stuck) string {
	advice, command := RootFix(s)
	line := strings.TrimSuffix(Root(s), ".") + ". " + advice
	if command != "" {
		line += " Run: " + command
	}
	return line
}

// These begin the last part of a gate's message: the root of what it waits for, or a guess at that.
const (
	RootLead       = " The root is "
	LikelyRootLead = " A release that may bring it is stuck on "
)

// WithoutRoot returns what a gate's message says of the gate itself.
func WithoutRoot(message string) string {
	for _, lead := range []string{RootLead, LikelyRootLead} {
		message, _, _ = strings.Cut(message, lead)
	}
	return message
}

var rootFixes = map[v1alpha1.StuckCause]string{
	v1alpha1.StuckAbsent:            "Create it, or correct the name in what refers to it.",
	v1alpha1.StuckHookTooEarly:      "Create it before the install. If the release has it, make it a hook too, with a lower weight.",
	v1alpha1.StuckKindNotServed:     "Install its CustomResourceDefinition first, from a release that does not wait for this one.",
	v1alpha1.StuckDeadlock:          "Break the loop: remove one of these waits, or apply what is needed in an earlier step.",
	v1alpha1.StuckGaveUp:            "Make it try again.",
	v1alpha1.StuckRolledBack:        "Fix that workload, or give it more time. Then make the release try again.",
	v1alpha1.StuckAsleep:            "Wake it now. A short retryInterval would avoid the wait next time.",
	v1alpha1.StuckSuspended:         "Start it, or stop waiting for it.",
	v1alpha1.StuckSourceUnavailable: "Check its address, and that the cluster can reach it.",
	v1alpha1.StuckSourceMissing:     "Correct that in its spec, or push what is missing.",
	v1alpha1.StuckAccessDenied:      "Correct the credentials or the rights that it uses.",
	v1alpha1.StuckBuildFailed:       "Correct the manifests, the chart or its values.",
	v1alpha1.StuckApplyRejected:     "Correct the object that is rejected, or the rule that rejects it.",
	v1alpha1.StuckNoController:      "Install the controller for this kind, or find out why it ignores this object.",
	v1alpha1.StuckScaledToZero:      "Scale it up.",
	v1alpha1.StuckNoAddress:         "Install or fix the controller that gives it an address, or use a type that needs none.",
	v1alpha1.StuckNoPods:            "Install the workload behind it, or correct its selector.",
	v1alpha1.StuckWebhookFails:      "Check the webhook's caBundle and port, and that the apiserver can reach its pods.",
	v1alpha1.StuckNoVolume:          "Check the claim's StorageClass, and that its provisioner runs.",
	v1alpha1.StuckNoConsumer:        "Apply the claim in the same step as the pod that uses it.",
	v1alpha1.StuckNodeNotReady:      "Read its conditions and its kubelet's log.",
	v1alpha1.StuckGateShut:          "Install what the report expects, or correct its spec.",
	v1alpha1.StuckUnreadable:        "Look at it, or give bootreport the right to list and watch its kind.",
	v1alpha1.StuckOverdue:           "Read its conditions and Events.",
	v1alpha1.StuckFailed:            "Read its conditions and Events.",

	v1alpha1.StuckCause(v1alpha1.WaitCrashLoop): "Read the container's log.",
	v1alpha1.StuckCause(v1alpha1.WaitUnknown):   "Read its conditions and Events.",
}

// RootFix gives the one fix that a root's cause supports. The command carries it out, or shows more, and may be empty.
func RootFix(s *v1alpha1.Stuck) (advice, command string) {
	if s.Cause == v1alpha1.StuckKubeletExits {
		return kubeletFix(s.Subcause), ""
	}
	wait := waitWordingOf(v1alpha1.WaitCause(s.Cause), s.Subcause)
	advice = cmp.Or(subcauseWordings[s.Subcause].now, rootFixes[s.Cause], wait.now, rootFixes[v1alpha1.StuckFailed])
	kind, name, _ := strings.Cut(s.Root, "/")
	var where []string
	if namespace, rest, found := strings.Cut(name, "/"); found {
		name, where = rest, []string{"--namespace=" + namespace}
	}
	if name == "" || strings.HasPrefix(name, "-") || strings.HasPrefix(kind, "-") {
		return advice, "" // Only an edited file has such a name, which a program would take for a flag.
	}
	if kind == "HelmChart" && s.Cause == v1alpha1.StuckSourceMissing {
		return "Correct the chart or its version in the HelmRelease, or publish it.", "" // Flux would undo a change to the HelmChart.
	}
	object := strings.ToLower(kind) + "/" + name
	words := wakeWords(s.Cause, kind, name)
	switch {
	case words != nil && kind == "Application":
		return advice, Command(words...) // Argo CD finds it by its name.
	case words != nil:
	case s.Cause == v1alpha1.StuckAbsent, s.Cause == v1alpha1.StuckHookTooEarly, s.Cause == v1alpha1.StuckKindNotServed, s.Cause == v1alpha1.StuckDeadlock:
		return advice, ""
	case s.Cause == v1alpha1.StuckScaledToZero && kind != "DaemonSet":
		words = []string{"kubectl", "scale", object, "--replicas=1"}
	case s.Cause == v1alpha1.StuckGateShut:
		words = []string{"kubectl", "bootreport", "show", name}
	case wait.look == inLogs:
		// Without --all-pods, kubectl picks a pod that is ready.
		words = []string{"kubectl", "logs", object, "--all-pods", "--all-containers", "--tail=20", "--ignore-errors"}
	case wait.look == inDetail, rootFixes[s.Cause] == "":
		return advice, "" // What else keeps a workload back is in its pods' Events, which the detail has.
	default:
		words = []string{"kubectl", "describe", object}
	}
	return advice, Command(append(words, where...)...)
}

// wakeWords make a release go on that has given up, sleeps or is suspended. They are nil for other causes and kinds.
func wakeWords(cause v1alpha1.StuckCause, kind, name string) []string {
	isFlux := kind == "Kustomization" || kind == "HelmRelease"
	switch {
	case cause != v1alpha1.StuckGaveUp && cause != v1alpha1.StuckRolledBack && cause != v1alpha1.StuckAsleep && cause != v1alpha1.StuckSuspended:
	case kind == "Application":
		return []string{"argocd", "app", "sync", name}
	case isFlux && cause == v1alpha1.StuckSuspended:
		return []string{"flux", "resume", strings.ToLower(kind), name}
	case kind == "HelmRelease":
		// Without --reset, its count of failures keeps it from another try.
		return []string{"flux", "reconcile", "helmrelease", name, "--reset"}
	case isFlux:
		return []string{"flux", "reconcile", "kustomization", name}
	}
	return nil
}
