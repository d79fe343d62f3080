package migrate

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/judge/apitime"
)

// findCommand completes a recording of 958ce86, which had no status.command. Its spec.since is at most 4 s before the
// command's start, and is missing if the command created the cluster. An annotation has the time of the last look.
func findCommand(report *v1alpha1.ClusterBootstrapReport) {
	status, since, path := &report.Status, report.Spec.Since, report.Status.CriticalPath
	end, err := time.Parse(time.RFC3339, report.Annotations["bootreport.dev/recordedAt"])
	if err != nil || status.Command != nil || (since == nil && len(path) == 0) {
		return
	}
	command := &v1alpha1.Command{EndedAt: apitime.Of(end), StartUnknown: since == nil}
	if since != nil {
		command.StartedAt = apitime.Of(since.Time)
	}
	if len(path) > 0 {
		// Those two times are on the recorder's clock, and the path is on the cluster's, which may be ahead.
		if ahead := path[len(path)-1].To.Sub(end); ahead > 0 {
			command.StartedAt, command.EndedAt = apitime.Of(command.StartedAt.Add(ahead)), path[len(path)-1].To
		}
		if since == nil || path[0].From.Before(&command.StartedAt) {
			command.StartedAt = path[0].From
		}
	}
	if command.Length() < 0 {
		return
	}
	status.Command, status.CriticalPath = command, padPath(path, command)
	if len(path) == 0 && len(status.CriticalPath) > 0 && status.Coverage.HasBlindSpot(v1alpha1.BlindWorkloadsInvisible) {
		status.CriticalPath[0].Cause = v1alpha1.WaitUnknown
	}
}

// padPath makes a path that lies within a command's time cover all of it. Unlike criticalpath.Cover, which does that for a
// new recording, it leaves each segment that has ended as it was stored.
func padPath(path []v1alpha1.PathSegment, command *v1alpha1.Command) []v1alpha1.PathSegment {
	idle := func(from, to metav1.MicroTime) []v1alpha1.PathSegment {
		if !from.Before(&to) {
			return nil
		}
		return []v1alpha1.PathSegment{{From: from, To: to, Cause: v1alpha1.WaitIdle}}
	}
	if len(path) == 0 {
		return idle(command.StartedAt, command.EndedAt)
	}
	last := &path[len(path)-1]
	if last.Ongoing {
		last.To = command.EndedAt
	}
	return slices.Concat(idle(command.StartedAt, path[0].From), path, idle(last.To, command.EndedAt))
}
