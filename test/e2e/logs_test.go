//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// rotation fills the log with nothing but lines that count, so that a lost or repeated one shows.
func (s story) rotation(t *testing.T) {
	began, pod := time.Now(), s.apiServer(t)
	first, rotations := s.firstStamp(t, pod), 0
	for rotations < 2 {
		if s.webhook.skipped > 50_000 || time.Since(began) > 2*patience {
			t.Fatalf("the log was rotated %d times in %d calls, want twice", rotations, s.webhook.skipped)
		}
		s.webhook.skip(t, 50)
		if stamp := s.firstStamp(t, pod); stamp != "" && stamp != first {
			first = stamp
			rotations++
		}
	}
	s.webhook.skip(t, 7)
	s.awaitReport(t, s.webhook.counted, following, noHoleSince(began))
	t.Logf("%d failed calls counted through %d rotations", s.webhook.skipped, rotations)
}

// firstStamp returns the time of the oldest line that the kubelet still serves, or nothing if it is in mid-rotation.
func (s story) firstStamp(t *testing.T, pod corev1.Pod) string {
	start, _ := s.api.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Timestamps: true, LimitBytes: new(int64(64))}).DoRaw(t.Context())
	stamp, _, _ := strings.Cut(string(start), " ")
	if _, err := time.Parse(time.RFC3339Nano, stamp); err != nil {
		return ""
	}
	return stamp
}

func (s story) killedAPIServer(t *testing.T) {
	began, before := time.Now(), s.awaitReport(t)
	s.checkOperator(t)
	s.webhook.skip(t, 11)
	s.killAPIServer(t)
	s.webhook.skip(t, 13)
	s.awaitReport(t, s.webhook.counted, following, noHoleSince(began), starts(len(before.APIServers)+1))
	s.checkOperator(t)
	// It would fail a rollout that waits on the report.
	if events := s.events(t, v1alpha1.ReasonForbidden); events != "" {
		t.Errorf("the refusals of a starting apiserver were taken for missing permissions: %s", events)
	}
}

// missedRestart leaves some lines only in the previous container's log, and the rest of history only in the checkpoint.
func (s story) missedRestart(t *testing.T) {
	began, before := time.Now(), s.awaitReport(t)
	s.kubectl(t, "scale", "-n", operatorNamespace, "deployment/bootreport", "--replicas=0")
	s.awaitStopped(t)
	s.webhook.skip(t, 17)
	s.killAPIServer(t)
	s.webhook.skip(t, 19)
	s.kubectl(t, "scale", "-n", operatorNamespace, "deployment/bootreport", "--replicas=1")
	s.awaitReport(t, s.webhook.counted, following, noHoleSince(began), starts(len(before.APIServers)+1))
}

func (s story) awaitStopped(t *testing.T) {
	t.Helper()
	eventually(t, func() error {
		if pods := s.kubectl(t, "get", "pods", "-n", operatorNamespace, "-o", "name", "--field-selector=status.phase=Running"); pods != "" {
			return fmt.Errorf("still running: %s", pods)
		}
		return nil
	})
}

// killAPIServer returns once the kubelet has started a new container and that is ready.
func (s story) killAPIServer(t *testing.T) {
	t.Helper()
	victim := s.apiServer(t)
	id := victim.Status.ContainerStatuses[0].ContainerID
	_, bareID, _ := strings.Cut(id, "://")
	killer := fixturePod("kill", bareID)
	killer.Spec.NodeName, killer.Spec.HostPID = victim.Spec.NodeName, true
	killer.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(0))}
	began := time.Now()
	s.start(t, killer)
	eventually(t, func() error {
		if s.apiServer(t).Status.ContainerStatuses[0].ContainerID == id {
			return fmt.Errorf("the apiserver is still the container %s", id)
		}
		return nil
	})
	t.Log("the kubelet shows a new apiserver ready after", time.Since(began).Round(time.Second))
	s.readySince = time.Now().Add(time.Second)
}

func starts(want int) func(status) error {
	return func(s status) error {
		if len(s.APIServers) != want || s.APIServers[want-1].StartedAt == nil {
			return fmt.Errorf("want %d starts of the apiserver, got %+v", want, s.APIServers)
		}
		return nil
	}
}

func noHoleSince(began time.Time) func(status) error {
	return func(s status) error {
		for _, hole := range s.Coverage.Holes {
			if hole.To.After(began) {
				return fmt.Errorf("nothing was lost, but the report has the hole %+v", hole)
			}
		}
		return nil
	}
}
