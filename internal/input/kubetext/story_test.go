package kubetext

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bootreport/bootreport/internal/history/workload"
)

// The rules for Events alone are the same for objects. Rows are the shorter way to write them down.
func TestWhatEventsAloneShow(t *testing.T) {
	const (
		born       = "9m Normal Scheduled pod/a-0 Successfully assigned shop/a-0 to n\n"
		pullFails  = `Warning Failed pod/a-0 Failed to pull image "x": not found` + "\n"
		started    = "Normal Started pod/a-0 Started container c\n"
		backsOff   = "Warning BackOff pod/a-0 Back-off restarting failed container c in pod a-0_shop(1)\n"
		noNode     = "Warning FailedScheduling pod/a-0 0/1 nodes are available: 1 Insufficient cpu.\n"
		noSecret   = `Warning FailedMount pod/a-0 MountVolume.SetUp failed for volume "v" : secret "tls" not found` + "\n"
		rejected   = "Warning FailedCreate daemonset/d Error creating: exceeded quota\n"
		jobCrashes = "5m Normal SuccessfulCreate job/j Created pod: j-x\n1m Warning BackOff pod/j-x Back-off restarting failed container\n"
		crashing   = "Name: a-0\nNamespace: shop\nNode: n\nStatus: Running\nControlled By: StatefulSet/a\nContainers:\nc:\nImage: x\n" +
			"State: Waiting\nReason: CrashLoopBackOff\nEvents: <none>\n"
		table = "NAME READY STATUS RESTARTS AGE\n"
	)
	for name, c := range map[string]struct{ text, want string }{
		"a pull fails":               {born + "1m " + pullFails, "a Blocked ImageUnavailable"},
		"only its back-off is left":  {`1m Normal BackOff pod/a-0 Back-off pulling image "x"`, "a Blocked ImageUnavailable"},
		"the pull works later":       {born + "2m " + pullFails + "1m Normal Pulled pod/a-0 Successfully pulled image \"x\"\n1m " + started, "a started"},
		"another image is pulled":    {born + "2m " + pullFails + `1m Normal Pulled pod/a-0 Successfully pulled image "y"`, "a Blocked ImageUnavailable"},
		"a pull goes on":             {born + `1m Normal Pulling pod/a-0 Pulling image "x"`, "a Progressing ImagePull"},
		"a crash loop":               {born + "2m " + started + "5s " + backsOff, "a Blocked CrashLoop"},
		"it runs again":              {born + "1m " + started + "2m " + backsOff, "a started"},
		"watched, it runs again":     {born + "0s " + backsOff + "0s " + started, "a started"},
		"watched, it crashes":        {born + "0s " + started + "0s " + backsOff, "a Blocked CrashLoop"},
		"its neighbour starts":       {born + "2m " + backsOff + "1m Normal Started pod/a-0 Started container other", "a Blocked CrashLoop"},
		"silence":                    {"20m " + backsOff, ""},
		"it is deleted":              {born + "1m " + pullFails + "5s Normal SuccessfulDelete statefulset/a delete Pod a-0 in StatefulSet a successful", ""},
		"it is replaced":             {"3m " + pullFails + "2m Normal Scheduled pod/a-0 Assigned\n1m " + started, "a started"},
		"no node":                    {"20m Normal SuccessfulCreate statefulset/a create Pod a-0 in\n20m " + noNode, "a Blocked Unschedulable"},
		"an old Warning alone":       {"20m " + noNode, ""},
		"a node after all":           {"<unknown> Normal Scheduled pod/a-0 Assigned\n<unknown> " + noNode + "1m " + started, "a started"},
		"no Secret":                  {born + "1m " + noSecret + "5s Warning FailedMount pod/a-0 Unable to mount: timed out", "a Blocked MissingObject"},
		"the Secret comes":           {born + "2m " + noSecret + "1m " + started, "a started"},
		"a probe keeps failing":      {born + "9m " + started + "4s (x50 over 8m) Warning Unhealthy Pod/a-0 Readiness probe failed", "a Progressing Starting"},
		"a probe fails now and then": {born + "9m " + started + "4s (x3 over 8m) Warning Unhealthy Pod/a-0 Readiness probe failed", "a started"},
		"only an init container":     {born + "9m Normal Started pod/a-0 spec.initContainers{i} kubelet Started 9m 1 a-0.1", "a Progressing InitContainer"},
		"rejected":                   {"1m " + rejected, "d Blocked Rejected"},
		"accepted later":             {"2m " + rejected + "1m Normal SuccessfulCreate daemonset/d Created pod: d-x", ""},
		"a Job has failed":           {jobCrashes + "30s Warning BackoffLimitExceeded job/j Too often", "j Blocked CrashLoop"},
		"a Job is complete":          {jobCrashes + "30s Normal Completed job/j Job completed", ""},
		"a bare pod":                 {"1m Warning BackOff pod/tool Back-off restarting failed container", "tool Blocked CrashLoop"},
		"the table says it is ready": {"1m " + backsOff + table + "a-0 1/1 Running 3 9m", "a Ready "},
		"another pod is described": {
			"Name: a-0\nNamespace: shop\nNode: n\nStatus: Running\nControlled By: StatefulSet/a\nConditions:\nReady True\n" +
				"Events:\nNormal Scheduled 9m Assigned\n\n" + table + "shop a-1 0/1 ErrImagePull 0 5m", "a Blocked ImageUnavailable",
		},
		"watched, it becomes ready": {table + "a-0 0/1 Pending 0 0s\na-0 0/1 Error 1 3s\na-0 1/1 Running 2 9m", "a Ready "},
		"a later table has its replacement": {
			table + "d-knq4b 0/1 CrashLoopBackOff 5 5m\n" + table + "d-fldtn 1/1 Running 0 3s\na-0 1/1 Running 0 9m", "a Ready "},
		"a later table is about another pod": {table + "d-knq4b 0/1 ErrImagePull 0 5m\n" + table + "a-0 1/1 Running 0 9m", "a Ready , d-knq4b Blocked ImageUnavailable"},
		"described, then ready":              {crashing + table + "a-0 1/1 Running 3 9m", "a Ready "},
		"ready, then described":              {table + "a-0 1/1 Running 3 9m\n\n" + crashing, "a Blocked CrashLoop"},
		"a job looks again much later": {
			"2026-03-01T08:00:00.1Z " + table + "2026-03-01T08:00:00.1Z b-0 0/1 Pending 0 9s\n2026-03-01T08:20:00.1Z 1m " + pullFails, "a Blocked ImageUnavailable"},
		"the table lacks it":      {"1m " + backsOff + table + "shop b-0 0/1 ErrImagePull 0 9m", "b Blocked ImageUnavailable"},
		"the table needs a cause": {"20m " + noSecret + table + "a-0 0/1 ContainerCreating 0 30m", "a Blocked MissingObject"},
	} {
		var got []string
		if snapshot := judge(read(t, c.text, whole)); snapshot != nil {
			for _, w := range slices.Concat(snapshot.Workloads, snapshot.StrayPods) {
				if w.Basis == workload.FromPodStarts {
					got = append(got, w.Name+" started")
				} else {
					got = append(got, fmt.Sprintf("%s %s %s", w.Name, w.Now.State, w.Now.Cause))
				}
			}
		}
		if got := strings.Join(got, ", "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
