package migrate

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/observer"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// readReport refuses a field that the API no longer has. A recording is a list that begins with its report.
func readReport(t *testing.T, name string) *v1alpha1.ClusterBootstrapReport {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	must(t, err)
	var list metav1.List
	must(t, yaml.Unmarshal(text, &list))
	if len(list.Items) > 0 {
		text = list.Items[0].Raw
	}
	report := &v1alpha1.ClusterBootstrapReport{}
	must(t, yaml.UnmarshalStrict(text, report))
	return report
}

func TestReport(t *testing.T) {
	stuckOnTheBlockedWorkload := func(r *v1alpha1.ClusterBootstrapReport) {
		r.Status.Stuck = []v1alpha1.Stuck{{
			Root: "Deployment/blog/web", Cause: "MissingObject", Detail: "Secret blog/web-tls not found",
			Since: new(metav1.NewMicroTime(time.Date(2027, 1, 2, 14, 31, 16, 0, time.UTC))),
		}}
	}
	for name, change := range map[string]func(*v1alpha1.ClusterBootstrapReport){
		"1c314ee/report.yaml": func(r *v1alpha1.ClusterBootstrapReport) { r.Status.Etcd.Episodes[0].Installing = nil },
		"958ce86/gate.yaml":   func(*v1alpha1.ClusterBootstrapReport) {},
		"958ce86/report.yaml": stuckOnTheBlockedWorkload,
		"958ce86/recording-of-new-cluster.json": func(r *v1alpha1.ClusterBootstrapReport) {
			end, path := metav1.NewMicroTime(time.Date(2027, 1, 4, 11, 52, 58, 0, time.UTC)), r.Status.CriticalPath
			r.Status.Command = &v1alpha1.Command{StartedAt: path[0].From, StartUnknown: true, EndedAt: end}
			r.Status.CriticalPath = append(r.Status.CriticalPath, v1alpha1.PathSegment{From: path[2].To, To: end, Cause: v1alpha1.WaitIdle})
		},
		"958ce86/recording.json": func(r *v1alpha1.ClusterBootstrapReport) {
			stuckOnTheBlockedWorkload(r)
			start, path := metav1.NewMicroTime(r.Spec.Since.Time), r.Status.CriticalPath
			r.Status.Command = &v1alpha1.Command{StartedAt: start, EndedAt: metav1.NewMicroTime(start.Add(25 * time.Second))}
			r.Status.CriticalPath = append([]v1alpha1.PathSegment{{From: start, To: path[0].From, Cause: v1alpha1.WaitIdle}}, path...)
		},
	} {
		got, want := readReport(t, name), readReport(t, name)
		Report(got)
		Report(got) // A migrated report may be saved, and read again.
		change(want)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestARecordingOfAClusterWhoseClockWasAhead(t *testing.T) {
	report := readReport(t, "958ce86/recording.json")
	report.Spec.Since.Time = report.Spec.Since.Add(-10 * time.Minute)
	report.Annotations["bootreport.dev/recordedAt"] = "2027-01-02T14:21:32Z"
	Report(report)
	command, path := report.Status.Command, report.Status.CriticalPath
	if command.Length() != 25*time.Second || len(path) != 3 || !path[0].From.Equal(&command.StartedAt) || !path[2].To.Equal(&command.EndedAt) {
		t.Errorf("the command is %+v, and the path %+v", command, path)
	}
}

func TestASegmentGetsTheTimerThatItsDetailNames(t *testing.T) {
	type segment = v1alpha1.PathSegment
	const (
		polled    = "infra was ready, but apps had not been checked again"
		recovered = "webhook a.example had recovered, but the controller had not tried again"
		rejected  = "from the last rejected pod until its controller tried again"
	)
	for _, test := range []struct{ stored, want segment }{
		{segment{Detail: "Flux's dependency poll: " + polled}, segment{Timer: "FluxDependencyPoll", Detail: polled}},
		{segment{Detail: recovered}, segment{Timer: "ControllerRetry", Detail: recovered}},
		{segment{Detail: rejected}, segment{Timer: "ControllerRetry", Detail: rejected}},
		{segment{Timer: "ArgoCDBackoff", Detail: rejected}, segment{Timer: "ArgoCDBackoff", Detail: rejected}},
		{segment{Detail: "something else"}, segment{Detail: "something else"}},
	} {
		test.stored.Cause, test.want.Cause = v1alpha1.WaitRetryBackoff, v1alpha1.WaitRetryBackoff
		report := readReport(t, "958ce86/report.yaml")
		report.Status.CriticalPath = []segment{test.stored}
		Report(report)
		Report(report)
		if diff := cmp.Diff([]segment{test.want}, report.Status.CriticalPath); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestAnEpisodeWithAKnownTimeKeepsItsInstalls(t *testing.T) {
	report := readReport(t, "1c314ee/report.yaml")
	report.Status.Etcd.Episodes[0].Approximate = false
	Report(report)
	if diff := cmp.Diff([]string{"bootreport", "shop"}, report.Status.Etcd.Episodes[0].Installing); diff != "" {
		t.Error(diff)
	}
}

func TestABlockedWorkloadIsNoRootOnceInstallsAreJudged(t *testing.T) {
	report := readReport(t, "958ce86/report.yaml")
	report.Status.Conditions = append(report.Status.Conditions, metav1.Condition{Type: v1alpha1.ConditionInstallsHealthy, Status: metav1.ConditionTrue})
	Report(report)
	if len(report.Status.Stuck) > 0 {
		t.Errorf("it is stuck on %+v", report.Status.Stuck)
	}
}

func TestALatchedGateGetsNoRoots(t *testing.T) {
	report := readReport(t, "958ce86/report.yaml")
	report.Status.Coverage.BlindSpots = []v1alpha1.BlindSpot{{Reason: v1alpha1.BlindOnlyJudgedListed}}
	Report(report)
	if len(report.Status.Stuck) > 0 {
		t.Errorf("it is stuck on %+v", report.Status.Stuck)
	}
}

func migrated(t *testing.T, stored string) observer.State {
	t.Helper()
	var state observer.State
	must(t, json.Unmarshal([]byte(stored), &state))
	must(t, Checkpoint(&state, []byte(stored)))
	return state
}

// The package checkpoint tests that the checkpoints in testdata open whole.
func TestCheckpoint(t *testing.T) {
	for name, tc := range map[string]struct{ stored, want string }{
		"a false alarm goes, and a true one stays": {
			`{"blindSpots":[
				{"reason":"CheckpointUnusable","message":"The history from before the operator's last start is missing: forbidden."},
				{"reason":"CheckpointUnusable","message":"The checkpoint could not be used (it is corrupt)."}]}`,
			`{"blindSpots":[{"reason":"CheckpointUnusable","message":"The checkpoint could not be used (it is corrupt)."}]}`,
		},
		"a baseline gets a process, and no calls": {
			`{"baselines":[{"started":1.25,"at":"1970-01-01T00:16:40Z","slow":{"1000":50},"total":60}]}`,
			`{"baselines":[{"started":1.25,"at":"1970-01-01T00:16:40Z","slow":{"1000":50},"total":60,
				"process":"1.25","startedAt":"1970-01-01T00:00:01.25Z","blindUntil":"1970-01-01T00:16:40Z"}]}`,
		},
		"a failure's flags become its state": {
			`{"webhooks":[{"fingerprint":"f","failures":[{"cause":"Timeout"},{"cause":"Timeout","reproduced":true,"inOutage":true},
				{"cause":"BadResponse","reproduced":true,"inOutage":true},{"cause":"Timeout","contradicted":true},
				{"cause":"ConnectionRefused","contradicted":true,"outdated":true}]}]}`,
			`{"webhooks":[{"fingerprint":"f","failures":[{"cause":"Timeout","fingerprint":"f"},{"cause":"Timeout","fingerprint":"f","state":"AwaitsHandshake"},
				{"cause":"BadResponse","fingerprint":"f","state":"AwaitsAnswer"},{"cause":"Timeout","fingerprint":"f","state":"AwaitsCall"},
				{"cause":"ConnectionRefused","fingerprint":"f","state":"AwaitsHandshake"}]}]}`,
		},
		"only a start that has no step gets one": {
			`{"positions":{"a":{"parser":{"process":{"phase":"Starting"}}},
				"b":{"parser":{"process":{"phase":"Starting","step":2}}},"c":{"parser":{"process":{"phase":"Serving"}}}}}`,
			`{"positions":{"a":{"parser":{"process":{"phase":"Starting","step":3}}},
				"b":{"parser":{"process":{"phase":"Starting","step":2}}},"c":{"parser":{"process":{"phase":"Serving"}}}}}`,
		},
	} {
		var want observer.State
		must(t, json.Unmarshal([]byte(tc.want), &want))
		if diff := cmp.Diff(want, migrated(t, tc.stored)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		if diff := cmp.Diff(want, migrated(t, tc.want)); diff != "" {
			t.Errorf("%s, migrated twice (-want +got):\n%s", name, diff)
		}
	}
}

func TestAStartThatSpansTheUpgradeCountsOnce(t *testing.T) {
	position := migrated(t, `{"positions":{"a":{"parser":{"process":{"phase":"Starting","since":1798275894961493}}}}}`).Positions["a"]
	starts := 0
	parser := signal.NewParser(position.Origin, position.Parser, func(fact evidence.Fact) {
		if _, started := fact.(evidence.Started); started {
			starts++
		}
	})
	at := time.Date(2026, 12, 26, 9, 4, 56, 0, time.UTC)
	parser.Line(at, []byte("I1226 09:04:56.000000       1 instance.go:239] Using reconciler: lease"))
	if starts != 0 {
		t.Error("the next line of the start began another")
	}
	parser.Line(at.Add(time.Minute), []byte("I1226 09:05:56.000000       1 server.go:150] Version: v1.34.3"))
	if starts != 1 {
		t.Errorf("after a real restart, %d starts were seen", starts)
	}
}
