package criticalpath

import (
	"fmt"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/phrase"
)

// healthCheckPoll is Flux's, and has no setting.
const healthCheckPoll = 5 * time.Second

// stage is the members that a release or an owner applied in one go.
type stage struct {
	of      *part
	before  *stage
	members []*part

	applied    *moment
	isApplying bool
	// pending are the members of earlier stages that were not done when this one was applied.
	pending []*part
}

func (s *stage) from() time.Time { return s.members[0].from }

func (p *part) findStages() {
	if p.lastStage != nil {
		return
	}
	for i, member := range p.members {
		if i == 0 || p.waitsBetween(p.members[i-1], member) {
			p.lastStage = &stage{of: p, before: p.lastStage}
		}
		member.stage, p.lastStage.members = p.lastStage, append(p.lastStage.members, member)
	}
}

// waitsBetween reports whether the parent may have waited after it applied one member, and before the next.
func (p *part) waitsBetween(a, b *part) bool {
	switch {
	case !p.isRelease():
		return b.from.Sub(a.from) > workload.MaxUnexplained
	case p.Kind == resource.KindApplication && (a.Wave != b.Wave || a.mayBeHook() != b.mayBeHook()):
		return true
	case p.Kind == resource.KindHelmRelease, p.Kind == kindPlainHelm:
		// Helm waits for each hook, and for everything else before the first hook after it.
		if a.mayBeHook() || b.mayBeHook() {
			return true
		}
	}
	return a.Key == b.Key || len(p.setbacksBetween(a.from, b.from)) > 0
}

// setbacksBetween returns those whose last try came in the time from one apply to the next. A try may apply a part, and then fail.
func (p *part) setbacksBetween(from, to time.Time) (found []resource.Setback) {
	if !p.isWhole {
		return nil
	}
	for _, s := range p.object.Install.Setbacks {
		if last := s.Last.Add(slack); !last.Before(from) && last.Before(to) {
			found = append(found, s)
		}
	}
	return found
}

// working is the wait while a parent is at work, and waits for nothing that can be seen.
func (p *part) working() workload.Wait {
	switch {
	case p.Kind == kindPlainHelm:
		return workload.Wait{Cause: v1alpha1.WaitApply, Detail: "Helm applies the release " + p.Name}
	case p.isRelease():
		return workload.Wait{Cause: v1alpha1.WaitApply, On: p.Key, Detail: p.String() + " is being applied"}
	}
	return unready(p.object)
}

// applied returns the moment at which the first member of a stage was created.
func (b *builder) applied(s *stage) *moment {
	switch {
	case s.applied != nil:
		return s.applied
	case s.isApplying:
		return b.add(&moment{at: s.from(), begins: s.members[0]})
	}
	s.isApplying = true
	cursor, pending := b.resumed(s.of, s.before, s.from())
	m := &moment{at: s.from(), after: cursor, wait: s.of.working()}
	for _, member := range pending {
		// An edge holds only if the timing agrees: without a health check, Argo CD does not wait for an Application.
		if !member.wasDoneBy(s.from()) {
			s.pending = append(s.pending, member)
		} else if b.ready(member) != nil {
			m.awaits = append(m.awaits, edge{to: member.ready, inferred: !s.of.isRelease()})
		}
	}
	s.applied = b.add(m)
	return s.applied
}

// resumed follows a parent from a stage, which is nil at its beginning, through its failures before some time. It also
// returns the members that it has yet to wait for.
func (b *builder) resumed(p *part, last *stage, until time.Time) (cursor *moment, pending []*part) {
	var since time.Time
	if last == nil {
		cursor = b.begun(p)
	} else {
		cursor, since = b.applied(last), last.from()
		pending = slices.Concat(last.pending[max(0, len(last.pending)-maxLookedAt):], last.members)
	}
	setbacks := p.setbacksBetween(since, until)
	for i, s := range setbacks {
		nextTry := until
		if began := p.object.Install.BeganAt; began.After(s.Last) {
			nextTry = evidence.Earliest(nextTry, began)
		}
		if i+1 < len(setbacks) {
			nextTry = evidence.Earliest(nextTry, evidence.Latest(s.Last, setbacks[i+1].Since))
		}
		if !cursor.isOpen() {
			cursor = b.retried(p, cursor, pending, s, nextTry)
		}
	}
	return cursor, pending
}

// finished returns the moment at which a release, or an owner of workloads, was ready.
func (b *builder) finished(p *part) *moment {
	cursor, pending := b.resumed(p, p.lastStage, p.end)
	if checks := p.object.Checks; len(checks) > 0 && p.isWhole {
		pending = nil
		for _, key := range checks {
			pending = append(pending, b.byKey[b.graph.Normal(key)]...)
		}
	}
	pending = slices.DeleteFunc(pending, func(member *part) bool {
		return member.isOpen() && resource.KindOf(member.Kind).NeedsAddress && !p.object.AwaitsAddresses
	})
	m := &moment{at: p.end, after: cursor, awaits: b.awaiting(pending, p.end), wait: p.working()}
	switch last := lastAt(cursor, m.awaits); {
	case !p.isRelease():
	case p.end.Sub(last) > 2*reaction && p.Kind != resource.KindApplication:
		m.wait = workload.Wait{
			Cause: v1alpha1.WaitResource, Subcause: v1alpha1.SubObjectUnseen, On: p.Key,
			Detail: p.String() + " waited for an object that is not in the evidence",
		}
	case p.Kind == resource.KindKustomization && last.After(cursor.at.Add(slack)):
		m.timerFrom, m.period = cursor, healthCheckPoll
		m.wait = workload.Wait{
			Cause: v1alpha1.WaitRetryBackoff, Timer: v1alpha1.TimerFluxHealthCheckPoll, On: p.Key,
			Detail: fmt.Sprintf("all of %.160s was ready, but Flux checks that only every %s", p.Name, phrase.Duration(healthCheckPoll)),
		}
	}
	return b.add(m)
}
