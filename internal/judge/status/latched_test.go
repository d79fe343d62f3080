package status

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// busyWorld has the components a, b and c, each with a Deployment. The webhooks a and b have had a gap and downtime, and
// so has one that is gone. b fails open. etcd had a bad stall at 12 s and a mild one at 20 s.
func busyWorld(t testing.TB, spec string) *world {
	w := newWorld(t, spec)
	var services []evidence.Item
	for _, name := range []string{"a", "b", "c"} {
		services = append(services, evidence.Item{Kind: evidence.ItemService, Name: "ns/" + name, At: at(2), Hints: evidence.Hints{PartOf: name}})
		server := w.run("ns", name, rolledOut)
		w.Workloads.Behind["ns/"+name] = []*workload.Workload{server}
	}
	w.ledger.SyncObjects(services, at(2))
	var down []ledger.Downtime
	for i, name := range []string{"a", "b", "gone"} {
		w.log("a", failure(5+i, name, v1alpha1.CauseOther))
		down = append(down, ledger.Downtime{Webhook: name, Service: "ns/" + name, Configuration: name + "-config", Reason: v1alpha1.CauseNoEndpoints})
	}
	w.ledger.SyncDowntime(down, at(4))
	w.ledger.SyncDowntime(nil, at(10))
	w.up("a")
	w.up("b").FailurePolicy = v1alpha1.PolicyIgnore
	w.log("a", wait(12, 2*time.Second), wait(20, 700*time.Millisecond))
	return w
}

// listed has the sorted names in each list, and for an episode the second of its end.
type listed struct{ Webhooks, Gaps, Downtime, Workloads, Components, Episodes string }

func listsOf(s v1alpha1.ClusterBootstrapReportStatus) listed {
	return listed{
		joined(s.Webhooks, func(w v1alpha1.Webhook) string { return w.Name }),
		joined(s.WebhookGaps, func(g v1alpha1.WebhookGap) string { return g.Webhook }),
		joined(s.WebhookDowntime, func(d v1alpha1.WebhookDowntime) string { return d.Webhook }),
		joined(s.Workloads, func(w v1alpha1.Workload) string { return strings.TrimPrefix(w.Name, "Deployment/ns/") }),
		joined(s.Components, func(c v1alpha1.Component) string { return c.Name }),
		joined(s.Etcd.Episodes, func(e v1alpha1.EtcdEpisode) string { return fmt.Sprint(e.End.Sub(epoch).Seconds()) }),
	}
}

func joined[T any](list []T, name func(T) string) string {
	var all []string
	for _, entry := range list {
		all = append(all, name(entry))
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

// pointerToWholeList is all that a latch adds to the message of a condition other than Ready.
const pointerToWholeList = " in a report with no latch: kubectl bootreport show cluster -o yaml"

func TestALatchedGateListsOnlyWhatItJudges(t *testing.T) {
	const onlyComponents = `readyWhen: [ComponentsInstalled], `
	withoutPointer := cmp.Comparer(func(a, b string) bool {
		return strings.Replace(a, pointerToWholeList, "", 1) == strings.Replace(b, pointerToWholeList, "", 1)
	})
	onlyA, everything := listed{"a", "a", "a", "a", "a", ""}, listed{"a b", "a b gone", "a b gone", "a b c", "a b c", "12 20"}
	for name, tc := range map[string]struct {
		spec string
		want listed
	}{
		"a webhook by its name":            {`webhooks: {expected: [a]}`, onlyA},
		"by its configuration":             {`webhooks: {expected: [a-config]}`, onlyA},
		"by its Service":                   {`webhooks: {expected: [ns/a]}`, onlyA},
		"one that is not in readyWhen":     {onlyComponents + `webhooks: {expected: [a]}`, onlyA},
		"one that is gone":                 {`webhooks: {expected: [gone]}`, listed{Gaps: "gone", Downtime: "gone"}},
		"all webhooks":                     {`webhooks: {expected: ["*"]}`, listed{"a b", "a b gone", "a b gone", "a b", "a b", ""}},
		"all but the ignored":              {`webhooks: {expected: ["*"], ignore: [b-config, gone]}`, onlyA},
		"all but those that fail open":     {`webhooks: {expected: [a, b], failOpen: Report}`, onlyA},
		"a component":                      {onlyComponents + `components: {expected: [c]}`, listed{Components: "c"}},
		"a component by its Service":       {onlyComponents + `components: {expected: [ns/c]}`, listed{Components: "c"}},
		"a component, and so all webhooks": {`components: {expected: [c]}`, listed{"a b", "a b gone", "a b gone", "a b", "a b c", ""}},
		"a quiet period":                   {onlyComponents + `components: {settlePeriod: 1s}`, listed{}},
		"a workload":                       {onlyComponents + `workloads: {expected: [ns/c]}`, listed{Workloads: "c", Components: "c"}},
		"the stall that is over the limit": {`webhooks: {expected: [a]}, etcd: {minSlowRequests: 1}`, listed{"a", "a", "a", "a", "a", "12"}},
		"both, under a lower limit":        {`webhooks: {expected: [a]}, etcd: {minSlowRequests: 1, maxLatency: 600ms}`, listed{"a", "a", "a", "a", "a", "12 20"}},
		"only the one within the window": {
			`webhooks: {expected: [a]}, etcd: {minSlowRequests: 1, maxLatency: 600ms, window: 15s}`, listed{"a", "a", "a", "a", "a", "20"},
		},
		"none if etcd is not in readyWhen": {`readyWhen: [WebhooksReady], webhooks: {expected: [a]}, etcd: {minSlowRequests: 1}`, onlyA},
	} {
		t.Run(name, func(t *testing.T) {
			gate := busyWorld(t, `{latch: true, `+tc.spec+`}`).judge(30).Status
			if diff := cmp.Diff(tc.want, listsOf(gate)); diff != "" {
				t.Errorf("the gate (-want +got):\n%s", diff)
			}
			if c := gate.Coverage; !c.ListsOnlyJudged() || c.FirstBoot || c.ShowsCalls(at(5), at(6)) || len(gate.APIServers)+len(gate.CriticalPath) > 0 {
				t.Errorf("the gate passes for a history: %+v", gate)
			}
			if gate.Summary.WebhookGaps != int64(len(gate.WebhookGaps)) || gate.Omitted != (v1alpha1.Omitted{}) {
				t.Errorf("it counts %+v and omits %+v", gate.Summary, gate.Omitted)
			}

			inCLI := busyWorld(t, `{latch: true, `+tc.spec+`}`)
			inCLI.Generation = 0
			for name, w := range map[string]*world{"with no latch": busyWorld(t, `{`+tc.spec+`}`), "in the CLI": inCLI} {
				whole := w.judge(30).Status
				if diff := cmp.Diff(everything, listsOf(whole)); diff != "" || whole.Coverage.ListsOnlyJudged() {
					t.Errorf("%s, it has the coverage %+v and the lists (-want +got):\n%s", name, whole.Coverage, diff)
				}
				meta.RemoveStatusCondition(&whole.Conditions, v1alpha1.ConditionInstallsHealthy) // A latched gate has it only if it asks.
				// The first condition is Ready, which says whether it is latched.
				if diff := cmp.Diff(whole.Conditions[1:], gate.Conditions[1:], withoutPointer); diff != "" && w.Generation > 0 {
					t.Errorf("the latch changes the conditions:\n%s", diff)
				}
			}
		})
	}
}

func TestALatchedGatePointsToTheWholeListForAMissingName(t *testing.T) {
	for _, tc := range []struct{ list, condition, want string }{
		{"webhooks", "WebhooksReady", "False WebhookMissing"},
		{"components", "ComponentsInstalled", "False ComponentsMissing"},
		{"workloads", "WorkloadsReady", "False WorkloadMissing"},
	} {
		t.Run(tc.list, func(t *testing.T) {
			spec, advice := tc.list+`: {expected: [missing]}`, "check the name against status."+tc.list
			busyWorld(t, `{latch: true, `+spec+`}`).expect(30, tc.condition, tc.want, advice+pointerToWholeList+".")

			// These have the whole list themselves.
			busyWorld(t, spec).expect(30, tc.condition, tc.want, advice+".")
			inCLI := busyWorld(t, `{latch: true, `+spec+`}`)
			inCLI.Generation = 0
			inCLI.expect(30, tc.condition, tc.want, advice+".")
		})
	}
}

func TestALatchedGateListsAnOutageWhileItCounts(t *testing.T) {
	w := newWorld(t, `{latch: true, webhooks: {expected: [a]}}`)
	w.log("a", lost(10, ""))
	for _, step := range []struct {
		second   int
		episodes string
	}{{69, "10"}, {70, ""}} {
		if got := listsOf(w.judge(step.second).Status).Episodes; got != step.episodes {
			t.Errorf("at %d s it lists %q, want %q", step.second, got, step.episodes)
		}
	}
}

func TestALatchedGateDatesAComponentByAllItsWebhooks(t *testing.T) {
	w := busyWorld(t, `{latch: true, readyWhen: [ComponentsInstalled], components: {expected: [b]}}`)
	if got := w.judge(30).Status.Components[0].ReadyAt; got == nil || !got.Time.Equal(at(10)) {
		t.Errorf("it was ready at %v, want the end of its webhook's downtime", got)
	}
}

func TestTroubleElsewhereLeavesAnOpenGateAsItIs(t *testing.T) {
	for name, trouble := range map[string]func(*world){
		"failed calls":     func(w *world) { w.log("a", failure(40, "b", v1alpha1.CauseOther)) },
		"a broken webhook": func(w *world) { w.down("new") },
		"downtime": func(w *world) {
			w.ledger.SyncDowntime([]ledger.Downtime{{Webhook: "b", Reason: "NoEndpoints"}}, at(40))
		},
		"an install":      func(w *world) { w.log("a", evidence.GroupAdded{At: evidence.At(at(40)), Group: "cert-manager.io"}) },
		"a crash loop":    func(w *world) { w.run("shop", "web", crashing) },
		"a stall":         func(w *world) { w.log("a", wait(40, 2*time.Second)) },
		"a new apiserver": func(w *world) { w.log("a", evidence.Started{At: evidence.At(at(40)), Version: "v1.34.1"}) },
		"a history so full that it drops gaps": func(w *world) {
			for i := range 3000 {
				w.log("a", failure(4000+i, fmt.Sprint("other-", i), v1alpha1.CauseOther))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := busyWorld(t, `{latch: true, webhooks: {expected: [a]}}`)
			w.expect(30, "Ready", "True Latched")
			before := w.Previous
			trouble(w)
			if diff := cmp.Diff(before, w.judge(41).Status); diff != "" {
				t.Error(diff)
			}
			if size := Size(&before); size > 4<<10 {
				t.Errorf("it has %d bytes", size)
			}
		})
	}
}

func TestAGateThatWasStoredWithTheWholeHistoryStaysLatched(t *testing.T) {
	w := busyWorld(t, `webhooks: {expected: [a]}`)
	stored := w.judge(30).Status
	w.Spec.Latch, w.Webhooks, w.Unconfirmed = true, nil, true
	if w.expect(40, "Ready", "True Latched"); !w.Previous.FirstReadyAt.Equal(stored.FirstReadyAt) || !w.Previous.ArmedAt.Equal(stored.ArmedAt) {
		t.Errorf("it was armed at %v and first Ready at %v", w.Previous.ArmedAt, w.Previous.FirstReadyAt)
	}
}
