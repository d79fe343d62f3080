package workload

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// probeDelay is the initialDelaySeconds of a readiness or startup probe. Both count from the container's start.
type probeDelay struct {
	probe          string
	length, period time.Duration
}

// minProbeDelay is the shortest that is worth a change.
const minProbeDelay = 5 * time.Second

// probeDelayOf returns the longer of a container's two, or nil.
func probeDelayOf(c *corev1.Container) (longest *probeDelay) {
	const defaultPeriod = 10
	take := func(field string, probe *corev1.Probe) {
		if probe == nil {
			return
		}
		if length := time.Duration(probe.InitialDelaySeconds) * time.Second; length >= minProbeDelay && (longest == nil || length > longest.length) {
			longest = &probeDelay{field, length, time.Duration(cmp.Or(probe.PeriodSeconds, defaultPeriod)) * time.Second}
		}
	}
	take("startupProbe", c.StartupProbe)
	take("readinessProbe", c.ReadinessProbe)
	return longest
}

// probeDelay covers the delay that ended last, if the pod was ready at the first probe after it. If a probe failed first, the
// container needed that time anyway.
func (s *podTrack) probeDelay(allStarted time.Time) {
	var last *Container
	var end time.Time
	for i := range s.Containers {
		if c := &s.Containers[i]; c.delay != nil && !c.LastStart.IsZero() && c.LastStart.Add(c.delay.length).After(end) {
			last, end = c, c.LastStart.Add(c.delay.length)
		}
	}
	// slack is for whole seconds, and for the kubelet's write of the status.
	const slack = 2 * time.Second
	if last == nil || !s.ready() || s.ReadySince.Before(end.Add(-time.Second)) || s.ReadySince.After(end.Add(last.delay.period+slack)) {
		return
	}
	s.set(evidence.Latest(last.LastStart, allStarted), end, Wait{
		Cause: v1alpha1.WaitStarting, Timer: v1alpha1.TimerProbeDelay,
		Detail: fmt.Sprintf("container %s has a %s with initialDelaySeconds: %d", last.Name, last.delay.probe, last.delay.length/time.Second),
	})
}
