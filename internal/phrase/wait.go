package phrase

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

var timerTitles = map[v1alpha1.Timer]string{
	v1alpha1.TimerKubeletRetry:        "the kubelet's retry",
	v1alpha1.TimerControllerRetry:     "a controller's retry",
	v1alpha1.TimerFluxRetryInterval:   "Flux's retryInterval",
	v1alpha1.TimerFluxDependencyPoll:  "Flux's dependency poll",
	v1alpha1.TimerFluxHealthCheckPoll: "Flux's health-check poll",
	v1alpha1.TimerArgoCDBackoff:       "Argo CD's back-off",
	v1alpha1.TimerProbeDelay:          "a probe's initial delay",
}

// WaitTitle names a cause in a few words. One from a newer release is returned as it is.
func WaitTitle(cause v1alpha1.WaitCause) string { return waitWordingOf(cause, "").title }

// DelayKind names the timer of a delay, or else its cause.
func DelayKind(d v1alpha1.Delay) string {
	return cmp.Or(timerTitles[d.Timer], string(d.Timer), WaitTitle(d.Cause))
}

// DelayTitle names the delay of a segment, with its object or step.
func DelayTitle(s v1alpha1.PathSegment) string {
	d := s.Delay()
	kind := cmp.Or(subcauseWordings[s.Subcause].title, DelayKind(d))
	switch {
	case d.Step != "":
		return kind + " in “" + d.Step + "”"
	case d.Object == "":
		return kind
	case d.Cause == v1alpha1.WaitJob:
		return d.Object
	case d.Cause == v1alpha1.WaitMissingObject && s.Object == "":
		return kind + " for " + s.Workload
	default:
		return kind + ": " + d.Object
	}
}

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
