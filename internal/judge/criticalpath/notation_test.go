package criticalpath

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// Times in these tests are seconds since zero.
var zero = time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)

func at(seconds int) time.Time { return zero.Add(time.Duration(seconds) * time.Second) }

const notYet = -1

// starts is a workload that is Starting from its creation until it is ready.
func starts(name string, created, ready int, changes ...func(*workload.Workload)) *workload.Workload {
	w := &workload.Workload{}
	w.Key = resource.Key{Kind: resource.KindDeployment, Namespace: "shop", Name: name}
	w.Install = workload.Attempt{From: at(created), Track: workload.Track{{From: at(created), Wait: workload.Wait{Cause: v1alpha1.WaitStarting}}}}
	if ready != notYet {
		w.Install.ReadyAt = at(ready)
	}
	for _, change := range changes {
		change(w)
	}
	return w
}

func blocked(w *workload.Workload) { w.Steady.State = v1alpha1.WorkloadBlocked }

func failedAt(seconds int) func(*workload.Workload) {
	return func(w *workload.Workload) { w.Install.GaveUpAt, w.Steady.Fails = at(seconds), true }
}

func rejected(w *workload.Workload) {
	w.Install.Track = w.Install.Track.
		With(at(0), at(40), workload.Wait{Cause: v1alpha1.WaitWebhook, Webhook: "hook"}).
		With(at(40), at(80), workload.Wait{Cause: v1alpha1.WaitRetryBackoff, Webhook: "hook"})
}

func flux(name string) resource.Key {
	return resource.Key{Kind: resource.KindKustomization, Name: name}
}

func argo(name string) resource.Key { return resource.Key{Kind: resource.KindApplication, Name: name} }

func in(release resource.Key, wave int) func(*workload.Workload) {
	return func(w *workload.Workload) { w.Origin = resource.Origin{Release: release, Wave: wave} }
}

func named(kind, name string) resource.Key { return resource.KeyOf(kind, "shop", name) }

func asJob(w *workload.Workload) {
	w.Kind, w.Install.Track[0].Cause = resource.KindJob, v1alpha1.WaitJob
}

func deleted(w *workload.Workload) { w.Basis = workload.FromEvents }

func marked(annotations map[string]string) func(*workload.Workload) {
	return func(w *workload.Workload) {
		w.Origin, w.Hints = resource.OriginOf(annotations, annotations), evidence.HintsOf(annotations, annotations)
	}
}

var (
	earlyHook = marked(map[string]string{"helm.sh/hook": "pre-install"})
	inChart   = marked(map[string]string{"meta.helm.sh/release-name": "shop"})
)

func initAwaits(until int, names ...string) func(*workload.Workload) {
	return func(w *workload.Workload) {
		w.Install.Track = w.Install.Track.With(w.Install.From, at(until), workload.Wait{Cause: v1alpha1.WaitInitContainer})
		for _, name := range names {
			w.Install.Needs.Awaited = append(w.Install.Needs.Awaited, named(resource.KindDeployment, name))
		}
	}
}

func lacksSecret(from, to int) func(*workload.Workload) {
	return func(w *workload.Workload) {
		w.Install.Track = w.Install.Track.With(at(from), at(to), workload.Wait{Cause: v1alpha1.WaitMissingObject, On: named(resource.KindSecret, "tls"), Fails: true})
	}
}

func lateIssuer(created int) []resource.Resource {
	return []resource.Resource{
		{Key: named("Certificate", "web"), Created: at(0), ReadyAt: at(created), Needs: []resource.Key{named("ClusterIssuer", "ca")}, Provides: []resource.Key{named(resource.KindSecret, "tls")}},
		{Key: named("ClusterIssuer", "ca"), Created: at(created), ReadyAt: at(created)},
	}
}

// timed is a release that was created at 0.
func timed(key resource.Key, began, ready int, changes ...func(*resource.Resource)) resource.Resource {
	r := resource.Resource{Key: key, Created: at(0), ReadyAt: at(ready), Install: resource.Install{BeganAt: at(began), IsTimed: true}}
	if r.State = resource.Ready; ready == notYet {
		r.State, r.ReadyAt, r.Install = resource.Working, time.Time{}, resource.Install{}
	}
	for _, change := range changes {
		change(&r)
	}
	return r
}

func dependsOn(name string) func(*resource.Resource) {
	return func(r *resource.Resource) { r.DependsOn = append(r.DependsOn, flux(name)) }
}

func setback(since, last, pause int, cause v1alpha1.StuckCause, blamed resource.Key) func(*resource.Resource) {
	return func(r *resource.Resource) {
		r.Install.Setbacks = append(r.Install.Setbacks, resource.Setback{Cause: cause, Blamed: blamed, Since: at(since), Last: at(last)})
		r.Install.RetryPause = time.Duration(pause) * time.Second
	}
}

func snapshotOf(workloads []*workload.Workload, objects []resource.Resource) *workload.Snapshot {
	snapshot := &workload.Snapshot{Workloads: workloads, Resources: map[resource.Key]*resource.Resource{}}
	slices.SortStableFunc(snapshot.Workloads, func(a, b *workload.Workload) int { return a.Compare(b.Key) })
	for _, r := range objects {
		snapshot.Resources[r.Key] = &r
	}
	return snapshot
}

// told gives a path as "0 a? 10 Idle 30 Source(git) 35 b 40". A workload that only starts goes by its name, a timer by its own,
// and ? marks what is inferred.
func told(path []Segment) string {
	var words []string
	for _, s := range path {
		word := cmp.Or(string(s.Timer), string(s.Cause))
		switch {
		case s.Cause == v1alpha1.WaitStarting, s.Cause == v1alpha1.WaitJob && s.On.IsZero():
			word = s.Workload.Name
		case !s.On.IsZero():
			word += "(" + s.On.Name + ")"
		}
		if s.Inferred {
			word += "?"
		}
		words = append(words, fmt.Sprint(s.From.Sub(zero).Seconds()), word)
	}
	if last := len(path) - 1; last >= 0 {
		words = append(words, fmt.Sprint(path[last].To.Sub(zero).Seconds()))
	}
	return strings.Join(words, " ")
}
