package criticalpath

import (
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// maxRootDepth bounds a chain such as Certificate, Issuer, Secret, Certificate.
const maxRootDepth = 4

// rootsOf says which object was the deepest that was absent or not ready, while something waited for an object between two
// times. It also returns when that object was ready, or zero if the evidence does not show that in this time.
func (b *builder) rootsOf(key resource.Key, from, to time.Time, depth int) (roots workload.Track, readyAt time.Time) {
	key = b.graph.Normal(key)
	if provider, isKnown := b.providers[key]; isKnown {
		key = provider
	}
	r := b.graph.Resources[key]
	if r == nil {
		return workload.Track{{From: from, Wait: absent(key)}}, time.Time{}
	}
	if !r.ReadyAt.IsZero() && !r.ReadyAt.After(to.Add(slack)) {
		readyAt = evidence.Earliest(r.ReadyAt, to)
	}
	roots = workload.Track{{From: from, Wait: unready(r)}}
	if depth == maxRootDepth {
		return roots, readyAt
	}
	overlay := func(need resource.Key, since, notAfter time.Time) {
		deeper, until := b.rootsOf(need, since, to, depth+1)
		roots = roots.Overlay(deeper, since, evidence.Earliest(until, notAfter, to))
	}
	for _, s := range r.Install.Setbacks {
		if !s.Since.Before(to) {
			continue
		}
		// The first try takes a moment, and nothing shows when a fault ended but the next success.
		since := s.Since
		if since.Sub(evidence.Latest(from, r.Created)) <= workload.MaxUnexplained {
			since = from
		}
		if s.Blamed.IsZero() || s.Webhook != "" {
			roots = roots.With(since, to, failed(key, s))
		} else {
			overlay(s.Blamed, since, time.Time{})
		}
	}
	for _, need := range r.Needs {
		if input := b.graph.Resources[b.graph.Normal(need)]; input != nil && (input.IsFirstInstall() || input.ReadyAt.After(from.Add(slack))) {
			overlay(need, from, r.ReadyAt)
		} else if input == nil && r.Failure != nil && r.Failure.Missing == need {
			overlay(need, from, time.Time{})
		}
	}
	if r.Created.After(from.Add(slack)) {
		roots = roots.With(from, r.Created, absent(key))
	}
	return roots, readyAt
}

func absent(key resource.Key) workload.Wait {
	return workload.Wait{
		Cause: v1alpha1.WaitMissingObject, Subcause: v1alpha1.SubObjectAbsent, On: key, Detail: key.String() + " did not exist", Fails: true,
	}
}

func unready(r *resource.Resource) workload.Wait {
	if resource.KindOf(r.Kind).Role == resource.Source {
		return workload.Wait{Cause: v1alpha1.WaitSource, Subcause: v1alpha1.SubSlowFetch, On: r.Key, Detail: r.String() + " was being fetched"}
	}
	return workload.Wait{Cause: v1alpha1.WaitResource, On: r.Key, Detail: r.String() + " was not ready"}
}

// failed is the wait for an object whose own tries failed.
func failed(key resource.Key, s resource.Setback) workload.Wait {
	wait := workload.Wait{Cause: v1alpha1.WaitResource, On: key, Detail: key.String() + ": " + s.Detail, Fails: true}
	switch {
	case s.Webhook != "":
		wait.Cause, wait.Webhook = v1alpha1.WaitWebhook, s.Webhook
	case resource.KindOf(key.Kind).Role == resource.Source, s.Cause == v1alpha1.StuckSourceUnavailable:
		wait.Cause = v1alpha1.WaitSource
	case key.IsRelease():
		wait.Cause = v1alpha1.WaitRelease
	}
	return wait
}

// follow makes a moment for each root of a wait, and returns the last.
func (b *builder) follow(cursor *moment, roots workload.Track, to time.Time) *moment {
	for phase, end := range roots.Until(to) {
		if end.After(cursor.at) {
			cursor = b.add(&moment{at: end, after: cursor, wait: phase.Wait, awaits: b.arrivalOf(phase.On, end)})
		}
	}
	return cursor
}

// arrivalOf returns an edge to the moment at which a release brought a missing object, or at which a webhook's Service had a
// ready pod, if that is what ended a wait.
func (b *builder) arrivalOf(key resource.Key, at time.Time) []edge {
	if key.Kind == resource.KindService {
		for _, server := range b.partsNamed(key) {
			if server.wasDoneBy(at) && at.Sub(server.end) <= lastPoll && b.ready(server) != nil {
				return []edge{{to: server.ready, isOffPath: true}}
			}
		}
		return nil
	}
	for _, p := range b.byKey[key] {
		if p.parent != nil && p.from.Sub(at).Abs() <= slack {
			return []edge{{to: b.created(p), isOffPath: true}}
		}
	}
	return nil
}

// reconciled returns the moment at which an object that is neither a workload nor a release was ready.
func (b *builder) reconciled(p *part) *moment {
	cursor := b.created(p)
	if p.Kind == v1alpha1.Kind {
		return b.after(cursor, p.end, behind(p.Name))
	}
	roots, _ := b.rootsOf(p.Key, p.from, p.end, 0)
	return b.follow(cursor, roots, p.end)
}
