package webhookhealth

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Line says whose log a fact is from, and when it was logged.
type Line struct {
	Pod string
	// At is on the operator's clock, and LogTime on the log's own.
	At, LogTime time.Time
	// Exact is true if the difference between the two was measured on this log.
	Exact bool
}

// time returns At with the monotonic reading of now, so that a step of the operator's clock does not move it. A line
// cannot be from the future.
func (l Line) time(now time.Time) time.Time { return now.Add(min(l.At.Sub(now), 0)) }

// loggedFailure is a failure with the names that its line gave.
type loggedFailure struct {
	target evidence.Target
	path   evidence.Paths
	Failure
}

const (
	// timeSlack is the error that a time from a log may have on the operator's clock.
	timeSlack = time.Second
	// maxNames bounds the names and failures that are remembered without a registration.
	maxNames = 1024
)

// CallFailed takes a failed call from a log, and reports whether one of the operator's own writes caused it.
func (t *Tracker) CallFailed(call evidence.CallFailed, line Line, now time.Time) (echo bool) {
	target, cause := call.Target(), call.Cause
	at := line.time(now)
	t.noteLine(target.Webhook, line.Pod, at)
	echo = slices.ContainsFunc(t.byName[target.Webhook], func(w *tracked) bool { return t.echoes.causedLogged(w.Name, w.Scope, at) })
	if cause == v1alpha1.CauseCanceled {
		return echo
	}
	t.assign(loggedFailure{target, call.Path, Failure{
		Server: Server{Pod: line.Pod}, Service: target.Service, Cause: cause, From: at, At: at, SeenAt: now, LogTime: line.LogTime, Echo: echo,
	}}, now)
	return echo
}

// noteLine lets a line explain what the counters say of the same call. A line gives its time and cause, so counters
// stand in only where the log is missing or has a hole.
func (t *Tracker) noteLine(name, pod string, at time.Time) {
	if t.loggedAt[name] == nil {
		if len(t.loggedAt) >= maxNames {
			clear(t.loggedAt)
		}
		t.loggedAt[name] = map[string]time.Time{}
	}
	t.loggedAt[name][pod] = evidence.Latest(t.loggedAt[name][pod], at)
	for _, w := range t.byName[name] {
		w.failures = slices.DeleteFunc(w.failures, func(f Failure) bool {
			explained := !f.Logged() && t.isLogged(name, f.Server, f.From) && at.Sub(f.SeenAt) < timeSlack
			if explained && !f.Echo {
				t.revision++
			}
			return explained
		})
	}
}

func (t *Tracker) isLogged(name string, server Server, since time.Time) bool {
	for pod, at := range t.loggedAt[name] {
		if (server.Pod == "" || server.Pod == pod) && since.Sub(at) < timeSlack {
			return true
		}
	}
	return false
}

// CallAnswered takes a denial, or an APIService's change to available, from a log. It reports whether the line is proof
// for every registration of that name.
func (t *Tracker) CallAnswered(kind v1alpha1.GapType, name string, line Line, now time.Time) (forAll bool) {
	t.unowned = slices.DeleteFunc(t.unowned, func(f loggedFailure) bool {
		return f.target.Type == kind && f.target.Webhook == name && f.Server.Pod == line.Pod
	})
	for _, w := range t.byName[name] {
		switch {
		case w.Kind == v1alpha1.KindAPIService && kind == v1alpha1.GapAPIService:
			t.clear(w, line.time(now), func(*Failure) (v1alpha1.RecoveryEvidence, bool) { return v1alpha1.ProofAvailable, true })
		// Only the denials of validating webhooks are logged.
		case w.Kind == v1alpha1.KindValidating && kind == v1alpha1.GapAdmission && !t.sharesCounters(w):
			t.succeededInLog(w, v1alpha1.ProofDenial, line, now)
		}
	}
	return len(t.byName[name]) <= 1
}

// Admitted takes an object that got past admission as a successful call to each fail-closed webhook that it could not
// have gone round. maybeSubresource is true if this apiserver logs the same line for a write to a subresource.
func (t *Tracker) Admitted(resource schema.GroupResource, maybeSubresource bool, line Line, now time.Time) {
	for _, w := range t.webhooks {
		if w.FailurePolicy == v1alpha1.PolicyFail && line.time(now).Sub(w.configuredAt) > timeSlack && guardsAll(w.Scope, resource, maybeSubresource) {
			t.succeededInLog(w, v1alpha1.ProofAdmitted, line, now)
		}
	}
}

// succeededInLog needs no clock to clear that apiserver's logged failures: they came earlier in the same log.
func (t *Tracker) succeededInLog(w *tracked, by v1alpha1.RecoveryEvidence, line Line, now time.Time) {
	at, server := line.time(now), Server{Pod: line.Pod}
	if line.Exact && !at.Before(w.changedAt) {
		w.succeeded(at)
	}
	t.clear(w, at, func(f *Failure) (v1alpha1.RecoveryEvidence, bool) {
		return by, (f.Logged() && f.Server.is(server)) || (line.Exact && f.SeenAt.Before(at) && t.speaksFor(server, f.Server))
	})
}

func (w *tracked) succeeded(at time.Time) { w.SucceededAt = evidence.Latest(w.SucceededAt, at) }

// speaksFor reports whether one apiserver's success clears the failures of another: it is the same, or that one is gone.
func (t *Tracker) speaksFor(succeeded, failed Server) bool {
	return succeeded.is(failed) || !slices.ContainsFunc(t.plane.Servers, failed.is)
}

// sharesCounters reports whether another server is registered under the same name and kind. Counters and denials then
// cannot say which of them answered.
func (t *Tracker) sharesCounters(w *tracked) bool {
	return slices.ContainsFunc(t.byName[w.Name], func(namesake *tracked) bool {
		return namesake.Kind == w.Kind &&
			(namesake.Service != w.Service || namesake.Port != w.Port || namesake.Path != w.Path || namesake.CABundle != w.CABundle || namesake.URL != w.URL)
	})
}

// Counted takes the calls that one apiserver counted between two scrapes.
func (t *Tracker) Counted(sample *evidence.Sample, now time.Time) {
	if t.listedAt.IsZero() {
		t.keepUntilListed(sample)
		return
	}
	server := Server{Pod: sample.Pod, Process: sample.Process}
	for _, w := range t.webhooks {
		switch calls, earlier := sample.Calls[w.CounterKey()], sample.Earlier[w.CounterKey()]; {
		case calls.Failed > 0:
			echo := t.echoes.causedCounted(w.Name, w.Scope, sample.From, sample.To, calls.Failed)
			t.countFailure(w, Failure{Server: server, From: sample.From, At: sample.To, SeenAt: sample.To, Echo: echo}, now)
		case earlier.Failed > 0 && earlier.Failed >= earlier.Succeeded:
			// Calls from before the first scrape have no order, so they count as a failure only if half or more failed. Nearly
			// every webhook has had a call fail or be cancelled in the life of an apiserver.
			t.countFailure(w, Failure{Server: server, From: sample.StartedAt, At: sample.StartedAt, SeenAt: sample.To}, now)
		case t.sharesCounters(w):
		case calls.Succeeded > 0:
			t.countSuccess(w, server, sample)
		case earlier.Succeeded > 0 && earlier.Failed == 0 && w.AsCreated && len(w.failures) == 0:
			w.succeeded(sample.StartedAt)
		}
	}
}

// maxEarlySamples is ten minutes of three apiservers.
const maxEarlySamples = 180

// keepUntilListed keeps the oldest and the newest. An apiserver's first sample has the failures from before the operator started.
func (t *Tracker) keepUntilListed(sample *evidence.Sample) {
	if len(t.earlySamples) == maxEarlySamples {
		t.earlySamples = slices.Delete(t.earlySamples, maxEarlySamples/2, maxEarlySamples/2+1)
	}
	t.earlySamples = append(t.earlySamples, sample)
}

func (t *Tracker) countFailure(w *tracked, f Failure, now time.Time) {
	f.Attributed = !t.sharesCounters(w)
	if !t.isLogged(w.Name, f.Server, f.From) {
		t.add(w, f, now)
		return
	}
	for i := range w.failures {
		if logged := &w.failures[i]; f.From.Sub(logged.At) < timeSlack && (f.Server.Pod == "" || f.Server.is(logged.Server)) {
			logged.Attributed = logged.Attributed || f.Attributed
		}
	}
}

func (t *Tracker) countSuccess(w *tracked, server Server, sample *evidence.Sample) {
	from := sample.From
	// A webhook whose name is new, and which has never changed, can only have been called as it is. That may have been
	// before we saw it, so this does not tell the time of the call.
	if w.AsCreated && (w.seenAt.After(t.listedAt) || !sample.From.After(sample.StartedAt)) && t.removedAt[w.Name].IsZero() {
		from = evidence.Latest(from, w.seenAt)
	}
	if !from.Before(w.changedAt) {
		w.succeeded(sample.From)
	}
	w.succeededOn[server.Process] = sample.From
	maps.DeleteFunc(w.succeededOn, func(process string, _ time.Time) bool {
		return !slices.ContainsFunc(t.plane.Servers, func(s Server) bool { return s.Process == process })
	})
	t.clear(w, sample.To, func(f *Failure) (v1alpha1.RecoveryEvidence, bool) {
		return v1alpha1.ProofMetrics, !sample.From.Before(f.SeenAt) && (t.speaksFor(server, f.Server) || t.succeededOnAll(w, f.SeenAt))
	})
}

// succeededOnAll reports whether every apiserver has counted a success since a time. Behind a load balancer, that is the
// only way to know it of the one whose log shows a failure.
func (t *Tracker) succeededOnAll(w *tracked, since time.Time) bool {
	pods, processes := map[string]bool{}, 0
	for _, s := range t.plane.Servers {
		if s.Pod != "" {
			pods[s.Pod] = true
		}
		if s.Process == "" {
			continue
		}
		if w.succeededOn[s.Process].Before(since) {
			return false
		}
		processes++
	}
	return processes >= len(pods)
}
