package phrase

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// This file says what would remove a wait from the next run. It names a setting only if the wait's timer or subcause shows
// that the setting matters.

// Wait is the evidence for one piece of advice.
type Wait struct {
	// Segments have one Delay. There is at least one, and the longest is first.
	Segments []v1alpha1.PathSegment
	// Release is the one that failed on this wait and had to try again, if any.
	Release string
	// Failing is how long the failures of a release and its retry timer lasted, if the wait is that timer.
	Failing time.Duration
	// Watched is true if record or the operator saw the install happen.
	Watched bool
}

// Amount gives a saving as "32s" or "up to 32s".
func Amount(saving time.Duration, isUpperBound bool) string {
	if isUpperBound {
		return "up to " + Duration(saving)
	}
	return Duration(saving)
}

// shortPoll is the interval that the advice sets for Flux's dependency poll and for Argo CD's retries.
const shortPoll = 2 * time.Second

// Advice says what to change. If no change is known, isFix is false and the text says why.
func (w Wait) Advice() (text string, isFix bool) {
	s := w.Segments[0]
	switch {
	case s.Timer == v1alpha1.TimerKubeletRetry, s.Timer == v1alpha1.TimerControllerRetry:
		return "It has no setting, and goes away with the wait before it.", false
	case s.Cause == v1alpha1.WaitUnknown && w.Watched:
		return "No Event or status said what this time went to.", false
	case s.Cause == v1alpha1.WaitUnknown:
		return "Nothing that is left says what this time went to. To see more, wrap the install in kubectl bootreport record.", false
	case s.Timer != "":
		text = w.timerAdvice()
	default:
		text = w.causeAdvice()
	}
	return text, text != ""
}

func (w Wait) timerAdvice() string {
	s := w.Segments[0]
	object := s.Delay().Object
	switch s.Timer {
	case v1alpha1.TimerFluxDependencyPoll:
		if s.To.Sub(s.From.Time) <= shortPoll+time.Second { // Objects' times have whole seconds.
			return "Use fewer levels of dependsOn: each one waits for a poll."
		}
		return fmt.Sprintf("Add --requeue-dependency=%s to the arguments of %s.", shortPoll, w.fluxControllers())
	case v1alpha1.TimerFluxHealthCheckPoll:
		return "Use fewer levels of dependsOn, or set wait: false where nothing needs the wait. The poll has no setting."
	case v1alpha1.TimerFluxRetryInterval:
		if kindOf(object) == "HelmRelease" {
			return "Set spec.install.strategy.retryInterval: 5s on " + object + "."
		}
		return "Set spec.retryInterval: 5s on " + object + "."
	case v1alpha1.TimerArgoCDBackoff:
		return fmt.Sprintf("Set spec.syncPolicy.retry to {limit: %d, backoff: {duration: %s, factor: 1}} on %s.", w.retryLimit(), shortPoll, object)
	case v1alpha1.TimerProbeDelay:
		return "Remove initialDelaySeconds from that probe of " + object + ". On a startup probe, raise failureThreshold to match."
	}
	return ""
}

// retryLimit lets retries at shortPoll go on for three times as long as this run needed. Argo CD gives up after the last one.
func (w Wait) retryLimit() int {
	const margin, least, roundTo = 3, 30, 10
	retries := margin * w.Failing.Seconds() / shortPoll.Seconds()
	return max(least, roundTo*int(math.Ceil(retries/roundTo)))
}

func (w Wait) fluxControllers() string {
	var names []string
	for _, c := range []struct{ kind, name string }{{"Kustomization", "kustomize-controller"}, {"HelmRelease", "helm-controller"}} {
		if slices.ContainsFunc(w.Segments, func(s v1alpha1.PathSegment) bool { return kindOf(s.Object) == c.kind }) {
			names = append(names, c.name)
		}
	}
	return cmp.Or(List(names, len(names)), "Flux's controllers")
}

func (w Wait) causeAdvice() string {
	s := w.Segments[0]
	next := waitWordingOf(s.Cause, s.Subcause).next
	switch {
	case s.Cause == v1alpha1.WaitIdle:
		return IdleAdvice(s.Step)
	case s.Cause == v1alpha1.WaitMissingObject && next == "", s.Subcause == v1alpha1.SubObjectAbsent:
		return w.orderAdvice()
	case s.Cause == v1alpha1.WaitInitContainer && s.Object != "" && s.Workload != "" && s.Object != s.Workload:
		return fmt.Sprintf("Have %s ready sooner: an init container of %s waits for it.", s.Object, s.Workload)
	}
	return strings.ReplaceAll(next, "OBJECT", cmp.Or(s.Delay().Object, "it"))
}

// orderAdvice is for an object that came after what needs it.
func (w Wait) orderAdvice() string {
	s := w.Segments[0]
	object := cmp.Or(s.Object, "it")
	switch kindOf(w.Release) {
	case "Kustomization", "HelmRelease":
		return fmt.Sprintf("Add the %s that brings %s to the dependsOn of %s.", kindOf(w.Release), object, w.Release)
	case "Application":
		return fmt.Sprintf("Bring %s in an earlier sync wave than what needs it in %s.", object, w.Release)
	}
	return fmt.Sprintf("Create %s before %s.", object, cmp.Or(s.Workload, "what needs it"))
}

func kindOf(object string) string {
	kind, _, _ := strings.Cut(object, "/")
	return kind
}
