package criticalpath

import (
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
)

func TestPath(t *testing.T) {
	type list = []*workload.Workload
	const day = 24 * 3600
	git, widget, database := named("GitRepository", "git"), named(resource.KindCRD, "Widget"), named("Database", "orders")
	child := func(wave, created int) func(*resource.Resource) {
		return func(r *resource.Resource) {
			r.Origin, r.Created = resource.Origin{Release: argo("root"), Wave: wave}, at(created)
		}
	}
	ownedBy := func(owner resource.Key) func(*workload.Workload) {
		return func(w *workload.Workload) { w.Parent = owner }
	}
	for name, c := range map[string]struct {
		workloads list
		objects   []resource.Resource
		gates     []resource.Gate
		times     ClusterTimes
		outages   Outages
		period    Period
		want      string
	}{
		"nothing": {},
		"one after another": {workloads: list{starts("a", 0, 10), starts("b", 11, 30), starts("c", 60, 70)},
			want: "0 a? 10 b? 30 Idle 60 c 70"},
		"the slowest of one install": {workloads: list{starts("a", 0, 10), starts("b", 1, 30), starts("c", 31, 40)},
			want: "1 b? 30 c 40"},
		"the slowest, for which nothing waited": {workloads: list{starts("slow", 0, 95), starts("a", 1, 30), starts("b", 30, 100)},
			want: "1 a? 30 b 100"},
		"it becomes ready by chance during a pause": {workloads: list{starts("slow", 0, 70), starts("a", 1, 30), starts("b", 30, 50), starts("c", 80, 90)},
			want: "1 a? 30 b? 50 Idle 80 c 90"},
		"it becomes ready by chance just after what was awaited": {workloads: list{starts("slow", 0, 51), starts("a", 1, 30), starts("b", 30, 50), starts("c", 51, 90)},
			want: "1 a? 30 b? 50 c 90"},
		"the installer comes back to it": {workloads: list{starts("slow", 0, 79), starts("a", 1, 30), starts("b", 30, 50), starts("c", 80, 90)},
			want: "0 slow? 79 c 90"},
		"from the one that is blocked": {workloads: list{starts("a", 0, 10), starts("stuck", 10, notYet, blocked), starts("b", 10, 60)},
			times: ClusterTimes{Now: at(100)}, want: "0 a? 10 stuck 100"},
		"not from one that was left behind": {workloads: list{starts("slow", 0, notYet), starts("a", 1, 30), starts("b", 30, 50)},
			times: ClusterTimes{Now: at(60)}, want: "1 a? 30 b 50"},
		"unless it outlasts all others": {workloads: list{starts("slow", 0, notYet), starts("a", 1, 30), starts("b", 30, 50)},
			times: ClusterTimes{Now: at(100)}, want: "0 slow 100"},
		"from a Job that failed":           {workloads: list{starts("slow", 0, 90), starts("a", 1, 30), starts("hook", 30, notYet, failedAt(50))}, want: "1 a? 30 hook 50"},
		"but not if the installer went on": {workloads: list{starts("hook", 0, notYet, failedAt(20)), starts("a", 21, 30)}, want: "0 hook? 20 a 30"},
		"or has run it again": {
			workloads: list{starts("migrate-1", 0, notYet, asJob, failedAt(50), func(w *workload.Workload) { w.FailedAt, w.CreatedAt = at(50), at(0) }),
				starts("api", 20, 90, func(w *workload.Workload) { w.CreatedAt = at(20) })},
			want: "20 api 90"},
		"the control plane": {workloads: list{starts("a", 30, 40)}, times: ClusterTimes{Started: at(0), Serving: at(8)},
			want: "0 ControlPlane 8 Idle 30 a 40"},
		"a later install is not the bootstrap": {workloads: list{starts("a", 0, 10), starts("b", day, day+10)}, want: "0 a 10"},
		"unless it is asked for":               {workloads: list{starts("a", 0, 10), starts("b", day, day+10)}, period: Period{Since: at(day)}, want: "86400 b 86410"},
		"not even while it is under way":       {workloads: list{starts("a", 0, 10), starts("b", day, notYet)}, times: ClusterTimes{Now: at(day + 9)}, want: "0 a 10"},
		"no pause ends a command":              {workloads: list{starts("a", 0, 10), starts("b", 4000, 4010)}, period: Period{IsOneInstall: true}, want: "0 a? 10 Idle 4000 b 4010"},
		"a command that ended well did not wait for the rest": {
			workloads: list{starts("slow", 0, 90), starts("stuck", 0, notYet, blocked), starts("a", 1, 10)},
			period:    Period{Until: at(40), WaitedOnlyUntil: true}, times: ClusterTimes{Now: at(40)}, want: "1 a 10"},
		"a back-off with no known recovery": {workloads: list{starts("a", 0, 90, rejected)}, want: "0 Webhook 40 RetryBackoff 80 a 90"},
		"a back-off that ran on after recovery": {workloads: list{starts("a", 0, 90, rejected)}, outages: Outages{{Webhook: "hook", From: at(0), To: at(55), Probed: true}},
			want: "0 Webhook 55 ControllerRetry 80 a 90"},
		"rejected requests between installs": {workloads: list{starts("a", 0, 10), starts("b", 50, 60)}, outages: Outages{{Webhook: "hook", From: at(11), To: at(48)}},
			want: "0 a? 10 Webhook? 50 b 60"},
		"behind a gate": {workloads: list{starts("a", 0, 10), starts("b", 41, 50)}, gates: []resource.Gate{{Name: "platform", ArmedAt: at(2), OpenedAt: at(40)}},
			want: "0 a? 10 Gate(platform)? 41 b 50"},
		"dependsOn beats timing, and each level polls": {
			workloads: list{starts("a", 1, 10, in(flux("infra"), 0)), starts("other", 1, 59, in(flux("other"), 0)), starts("b", 60, 70, in(flux("apps"), 0))},
			objects: []resource.Resource{
				{Key: flux("infra"), Created: at(0), ReadyAt: at(11)}, {Key: flux("other"), Created: at(0), ReadyAt: at(59)},
				{Key: flux("config"), Created: at(0), ReadyAt: at(31), DependsOn: []resource.Key{flux("infra")}},
				{Key: flux("apps"), Created: at(0), ReadyAt: at(70), DependsOn: []resource.Key{flux("config")}},
			},
			want: "0 a 10 FluxDependencyPoll(config) 31 FluxDependencyPoll(apps) 60 b 70"},
		"releases that only run side by side": {
			workloads: list{starts("a", 1, 10, in(flux("one"), 0)), starts("b", 12, 20, in(flux("two"), 0))},
			objects:   []resource.Resource{timed(flux("one"), 0, 10), timed(flux("two"), 0, 20)},
			want:      "0 Apply(two) 12 b 20"},
		"releases that a script applied in turn": {
			workloads: list{starts("a", 1, 10, in(flux("one"), 0)), starts("b", 12, 20, in(flux("two"), 0))},
			objects:   []resource.Resource{timed(flux("one"), 0, 10), timed(flux("two"), 11, 20, func(r *resource.Resource) { r.Created = at(11) })},
			want:      "0 a? 10 b 20"},
		"a cycle of dependsOn": {
			workloads: list{starts("a", 5, 10, in(flux("one"), 0))},
			objects:   []resource.Resource{{Key: flux("one"), Origin: resource.Origin{Release: flux("one")}, ReadyAt: at(1), DependsOn: []resource.Key{flux("one")}}},
			want:      "5 a 10"},
		"waves in one application": {
			workloads: list{starts("a", 0, 10, in(argo("shop"), -1)), starts("other", 0, 12, in(argo("other"), -1)), starts("b", 12, 20, in(argo("shop"), 0))},
			want:      "0 a 10 b 20"},
		"waves of applications": {
			workloads: list{starts("a", 1, 10, in(argo("first"), 0)), starts("b", 13, 20, in(argo("second"), 0))},
			objects:   []resource.Resource{timed(argo("root"), 0, 20), timed(argo("first"), 1, 10, child(0, 0)), timed(argo("second"), 12, 20, child(1, 12))},
			want:      "0 a 10 b 20"},
		"one of which was Healthy too early": {
			workloads: list{starts("a", 1, 10, in(argo("first"), 0)), starts("b", 13, 20, in(argo("second"), 0))},
			objects:   []resource.Resource{timed(argo("root"), 0, 20), timed(argo("first"), 1, 1, child(0, 0)), timed(argo("second"), 12, 20, child(1, 12))},
			want:      "0 a 10 b 20"},
		"which are not awaited without a health check": {
			workloads: list{starts("a", 1, 10, in(argo("first"), 0)), starts("b", 13, 20, in(argo("second"), 0))},
			objects:   []resource.Resource{timed(argo("root"), 0, 3), timed(argo("first"), 1, 10, child(0, 0)), timed(argo("second"), 2, 20, child(1, 2))},
			want:      "0 Apply(second) 13 b 20"},
		"an upgrade keeps the order of dependsOn": {
			workloads: list{starts("a", day, day+10, in(flux("infra"), 0)), starts("other", day, day+29, in(flux("other"), 0)), starts("b", day+30, day+40, in(flux("apps"), 0))},
			objects:   []resource.Resource{timed(flux("infra"), 0, 5), timed(flux("config"), 30, 31, dependsOn("infra")), timed(flux("apps"), 60, 65, dependsOn("config"))},
			period:    Period{Since: at(day)}, want: "86400 a 86410 FluxDependencyPoll(apps) 86430 b 86440"},
		"a time of readiness that has moved": {
			workloads: list{starts("a", 1, 10, in(flux("one"), 0))}, objects: []resource.Resource{{Key: flux("one"), Created: at(0), ReadyAt: at(600)}},
			want: "0 a 10"},
		"a hook of Helm has only the release's name": {
			workloads: list{starts("shop-migrate", 0, 30, asJob, earlyHook), starts("other", 1, 31), starts("api", 31, 40, inChart)},
			want:      "0 shop-migrate 30 api 40"},
		"and may lack the labels of Flux": {
			workloads: list{starts("shop-migrate", 1, 30, asJob, earlyHook), starts("api", 31, 40, in(named(resource.KindHelmRelease, "shop"), 0))},
			objects:   []resource.Resource{timed(named(resource.KindHelmRelease, "shop"), 0, 41)},
			want:      "0 shop-migrate 30 api 41"},
		"the poll of a health check": {
			workloads: list{starts("a", 0, 11, in(flux("one"), 0))}, objects: []resource.Resource{timed(flux("one"), 0, 15)},
			want: "0 a 11 FluxHealthCheckPoll(one) 15"},
		"a source that could not be fetched": {
			workloads: list{starts("a", 25, 30, in(flux("one"), 0))},
			objects: []resource.Resource{
				timed(flux("one"), 24, 30, func(r *resource.Resource) { r.Needs = []resource.Key{git} }),
				timed(git, 0, 24, setback(1, 12, 0, v1alpha1.StuckSourceUnavailable, resource.Key{})),
			},
			want: "0 Source(git) 24 a 30"},
		"a kind that came late, and the sleep after it": {
			workloads: list{starts("a", 61, 70, in(flux("one"), 0))},
			objects:   []resource.Resource{timed(flux("one"), 60, 70, setback(0, 0, 60, v1alpha1.StuckKindNotServed, widget)), {Key: widget, Created: at(20), ReadyAt: at(20)}},
			want:      "0 MissingObject(Widget) 20 FluxRetryInterval(one) 60 a 70"},
		"a cause that went at an unknown time": {
			workloads: list{starts("a", 121, 130, in(flux("one"), 0))},
			objects:   []resource.Resource{timed(flux("one"), 120, 130, setback(0, 60, 60, v1alpha1.StuckKindNotServed, widget))},
			want:      "0 MissingObject(Widget) 60 FluxRetryInterval(one)? 120 a 130"},
		"a new commit cuts the sleep short": {
			workloads: list{starts("a", 41, 50, in(flux("one"), 0))},
			objects:   []resource.Resource{timed(flux("one"), 40, 50, setback(0, 0, 600, v1alpha1.StuckBuildFailed, resource.Key{}))},
			want:      "0 Release(one) 40 a 50"},
		"a release that timed out on its workload": {
			workloads: list{starts("a", 0, 45, in(flux("one"), 0))},
			objects:   []resource.Resource{timed(flux("one"), 90, 90, setback(30, 30, 60, v1alpha1.StuckOverdue, named(resource.KindDeployment, "a")))},
			want:      "0 a 45 FluxRetryInterval(one) 90"},
		"Argo CD's back-off": {
			workloads: list{starts("a", 70, 80, in(argo("one"), 0))},
			objects:   []resource.Resource{timed(argo("one"), 0, 80, setback(0, 30, 40, v1alpha1.StuckKindNotServed, widget)), {Key: widget, Created: at(35), ReadyAt: at(35)}},
			want:      "0 MissingObject(Widget) 35 ArgoCDBackoff(one) 70 a 80"},
		"a release that still fails, behind another": {
			objects: []resource.Resource{
				timed(flux("apps"), 0, notYet, dependsOn("infra")),
				timed(flux("infra"), 0, notYet, setback(1, 1, 60, v1alpha1.StuckBuildFailed, resource.Key{}), func(r *resource.Resource) { r.Failure = &resource.Failure{} }),
			},
			times: ClusterTimes{Now: at(50)}, want: "0 Release(infra) 50"},
		"a dependency that is not in the evidence": {
			objects: []resource.Resource{timed(flux("a"), 0, notYet, dependsOn("b"), func(r *resource.Resource) { r.State = resource.AwaitingInputs })},
			times:   ClusterTimes{Now: at(50)}, want: "0 Resource(b) 50"},
		"releases that depend on each other": {
			objects: []resource.Resource{timed(flux("a"), 0, notYet, dependsOn("b")), timed(flux("b"), 0, notYet, dependsOn("a"))},
			times:   ClusterTimes{Now: at(50)}, want: "0 Release(b) 50"},
		"a poll is no longer than the controller's flag": {
			workloads: list{starts("kustomize-controller", 0, 4, func(w *workload.Workload) { w.DependencyPoll = 5 * time.Second }), starts("a", 30, 40, in(flux("apps"), 0))},
			objects:   []resource.Resource{timed(flux("infra"), 4, 10), timed(flux("apps"), 30, 40, dependsOn("infra"))},
			want:      "0 kustomize-controller 4 Apply(infra) 10 FluxDependencyPoll(apps) 15 Apply(apps) 30 a 40"},
		"a poll that still runs": {
			workloads: list{starts("a", 0, 10, in(flux("infra"), 0))}, objects: []resource.Resource{timed(flux("infra"), 0, 10), timed(flux("apps"), 0, notYet, dependsOn("infra"))},
			times: ClusterTimes{Now: at(20)}, want: "0 a 10 FluxDependencyPoll(apps) 20"},
		"a Secret whose issuer came late": {workloads: list{starts("web", 0, 70, lacksSecret(0, 65))}, objects: lateIssuer(34),
			want: "0 MissingObject(ca) 34 KubeletRetry(tls) 65 web 70"},
		"a Secret that nothing is known to make": {workloads: list{starts("web", 0, 70, lacksSecret(0, 65))}, want: "0 MissingObject(tls) 65 web 70"},
		"a claim with no class": {
			workloads: list{starts("db", 0, 40, func(w *workload.Workload) {
				w.Install.Track = w.Install.Track.With(at(0), at(26), workload.Wait{Cause: v1alpha1.WaitVolume})
				w.Install.Needs.Claims = []resource.Key{named(resource.KindClaim, "data")}
			})},
			objects: []resource.Resource{timed(named(resource.KindClaim, "data"), 0, 0, setback(0, 10, 0, v1alpha1.StuckAbsent, named("StorageClass", "fast")))},
			want:    "0 Volume(fast) 26 db 40"},
		"through init containers": {
			workloads: list{starts("db", 0, 30), starts("cache", 0, 20), starts("api", 0, 50, initAwaits(32, "db", "cache"))},
			want:      "0 db 30 InitContainer(db) 32 api 50"},
		"one that runs on is not their fault": {
			workloads: list{starts("db", 0, 10), starts("api", 0, 70, initAwaits(60, "db"))}, want: "0 db 10 InitContainer 60 api 70"},
		"a Service that was not saved": {
			workloads: list{starts("db-server", 0, 30), starts("dbx", 0, 31), starts("api", 0, 50, initAwaits(32), func(w *workload.Workload) {
				w.Install.Needs.Hosts = []resource.Key{named(resource.KindService, "db")}
			})},
			want: "0 db-server 30 InitContainer(db-server) 32 api 50"},
		"one endpoint is enough": {
			workloads: list{starts("db", 0, 60, func(w *workload.Workload) {
				w.Install.FirstPodReadyAt, w.PodLabels = at(30), map[string]string{"app": "db"}
			}),
				starts("api", 0, 70, initAwaits(32), func(w *workload.Workload) {
					w.Install.Needs.Awaited = []resource.Key{named(resource.KindService, "sql")}
				})},
			objects: []resource.Resource{{Key: named(resource.KindService, "sql"), Present: resource.Present{Selector: map[string]string{"app": "db"}}}},
			want:    "0 db 30 InitContainer(db) 32 api 70"},
		"a deleted hook that its Application lists": {
			workloads: list{starts("migrate", 1, 30, asJob, deleted), starts("api", 32, 40, in(argo("one"), 0))},
			objects:   []resource.Resource{timed(argo("one"), 0, 40, func(r *resource.Resource) { r.Unmarked = []resource.Key{named(resource.KindJob, "migrate")} })},
			want:      "0 migrate 30 api 40"},
		"or that ran while only one HelmRelease installed there": {
			workloads: list{starts("migrate", 1, 30, asJob, deleted), starts("api", 31, 40, in(named(resource.KindHelmRelease, "shop"), 0))},
			objects:   []resource.Resource{timed(named(resource.KindHelmRelease, "shop"), 0, 40, func(r *resource.Resource) { r.Targets = []string{"shop"} })},
			want:      "0 migrate 30 api 40"},
		"a sync that ended with a hook of which nothing is left": {
			workloads: list{starts("a", 0, 30, in(argo("one"), 0))},
			objects:   []resource.Resource{{Key: argo("one"), Created: at(0), ReadyAt: at(130), Install: resource.Install{SyncedAt: at(130)}}},
			want:      "0 a 30 Apply(one) 130"},
		"a try that timed out, and was undone": {
			workloads: list{starts("a", 301, 310, in(flux("one"), 0))},
			objects:   []resource.Resource{timed(flux("one"), 300, 310, setback(298, 298, 0, v1alpha1.StuckOverdue, resource.Key{}))},
			want:      "0 Release(one) 300 a 310"},
		"a dependency that has been upgraded since": {
			workloads: list{starts("a", 61, 70, in(flux("apps"), 0))},
			objects:   []resource.Resource{{Key: flux("db"), Created: at(0), ReadyAt: at(600)}, timed(flux("apps"), 60, 70, dependsOn("db"))},
			want:      "0 Unknown(db) 60 a 70"},
		"a rollout whose end is forgotten is no idle time": {
			workloads: list{starts("a", 0, 10), starts("db", 11, notYet, func(w *workload.Workload) { w.Install.Forgotten = true }), starts("b", 200, 210)},
			want:      "0 a? 10 Unknown(db) 200 b 210"},
		"init containers that wait for each other": {
			workloads: list{starts("a", 0, notYet, initAwaits(day, "b")), starts("b", 0, notYet, initAwaits(day, "a"))},
			times:     ClusterTimes{Now: at(60)}, want: "0 InitContainer 60"},
		"a Job that polls a gate": {
			workloads: list{starts("wait", 0, 44, asJob, func(w *workload.Workload) {
				w.Install.Needs.Polled = []resource.Key{{Kind: v1alpha1.Kind, Name: "platform"}}
			})},
			gates: []resource.Gate{{Name: "platform", ArmedAt: at(0), OpenedAt: at(40)}}, want: "0 Gate(platform) 40 wait 44"},
		"a Job that polls its webhook": {workloads: list{starts("check", 0, 68, asJob)}, outages: Outages{{"hook", named(resource.KindService, "hook"), at(2), at(60), true}},
			want: "0 Webhook(hook)? 60 check 68"},
		"a Job that runs on after an outage": {workloads: list{starts("migrate", 0, 120, asJob)}, outages: Outages{{"hook", named(resource.KindService, "hook"), at(2), at(60), true}},
			want: "0 migrate 120"},
		"an operator's workloads": {
			workloads: list{starts("a", 5, 30, ownedBy(database)), starts("b", 31, 50, ownedBy(database)), starts("other", 4, 31)},
			objects:   []resource.Resource{timed(database, 0, 51)}, want: "0 Resource(orders) 5 a? 30 b 50"},
	} {
		snapshot := snapshotOf(c.workloads, c.objects)
		snapshot.Gates = c.gates
		if got := told(ScheduleOf(waitgraph.Build(snapshot, nil), c.period, c.outages).Path(c.times)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
