package conditions

import (
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/judge/apitime"
)

// Sources is what the evidence can and cannot show. The rest of the package reads it, and does not ask whether the evidence
// is a running cluster or saved files.
type Sources struct {
	// Coverage has no holes: those are history.
	Coverage v1alpha1.Coverage
	// ClusterNow is the present on the clock of the objects.
	ClusterNow time.Time

	// states has no entry for a source that saved files lack. That counts as working: the fields below have their limits.
	states map[evidence.Source]source
	// cluster is never nil. Of saved files it has only LastInstall.
	cluster *evidence.Cluster
	// followed names the running apiservers whose logs are known to be read to their end.
	followed []string
	// latency are the sources that would show a slow request now. latencyRemedy says how to get one.
	latency       []v1alpha1.LatencySource
	latencyRemedy string
	// showsAllInstalls and showsAllWebhooks are true if what the evidence lacks does not exist.
	showsAllInstalls, showsAllWebhooks bool
	// lacksObjects is true if some saved objects could not be read.
	lacksObjects bool
	// webhooksProven gives WebhooksReady when no judged webhook is down.
	webhooksProven func(*Judgement) verdict
}

func (j *Judgement) judgeSources() {
	if j.Cluster == nil {
		j.Sources = savedSources(&j.Input, j.Grouping)
	} else {
		j.Sources = liveSources(&j.Input)
	}
	j.Coverage.FirstBoot, j.Coverage.From = j.History.FirstBoot, apitime.Optional(j.History.From)
	j.Coverage.BlindSpots = j.allBlindSpots()
	for _, s := range j.states {
		if s.state == unconfirmed {
			j.before(j.Now.Add(resyncRetry))
		}
	}
}

// resyncRetry is how soon a report is judged again after a resync could not confirm a source.
const resyncRetry = time.Second

// needs is the sources without which a condition cannot be True.
type needs struct {
	// all must work.
	all []evidence.Source
	// oneOf must have one that works, the best first. If none of them ever will, the condition says so in its own way.
	oneOf []evidence.Source
}

// LogsAvailable is the verdict of the source Logs itself.
// A gate on webhooks also waits for Workloads, unless the operator may not read them: see rolloutBehindWebhooks.
var needsOf = map[string]needs{
	v1alpha1.ConditionComponentsInstalled: {all: []evidence.Source{evidence.Objects}},
	v1alpha1.ConditionWebhooksReady:       {all: []evidence.Source{evidence.Objects}, oneOf: []evidence.Source{evidence.Logs, evidence.Metrics}},
	v1alpha1.ConditionWorkloadsReady:      {all: []evidence.Source{evidence.Workloads, evidence.Objects}},
	v1alpha1.ConditionInstallsHealthy:     {all: []evidence.Source{evidence.Workloads, evidence.Objects, evidence.Installs}},
	v1alpha1.ConditionEtcdHealthy:         {oneOf: []evidence.Source{evidence.Logs, evidence.Metrics}},
}

// sourceState is how far a source can be relied on.
type sourceState int

const (
	working sourceState = iota
	starting
	// unconfirmed means that it seems to work, but could not catch up in the resync.
	unconfirmed
	unavailable
)

// source is the state of a source, and what a condition that needs it says.
type source struct {
	state sourceState
	verdict
}

// lacking returns what a condition says if the sources that it needs do not work.
func (j *Judgement) lacking(condition string) (verdict, bool) {
	for _, name := range needsOf[condition].all {
		if s := j.states[name]; s.state != working {
			return s.verdict, true
		}
	}
	var doubt source
	for _, name := range needsOf[condition].oneOf {
		switch s := j.states[name]; {
		case s.state == working:
			return verdict{}, false
		case s.state == starting && !j.wasTrue(condition):
			return s.verdict, true // What it has yet to read may be a fault.
		case s.state != unavailable && doubt.state == working:
			doubt = s
		}
	}
	return doubt.verdict, doubt.state != working
}

// noneWorks reports whether a condition has none of the sources of which it needs one.
func (j *Judgement) noneWorks(condition string) bool {
	for _, name := range needsOf[condition].oneOf {
		if j.states[name].state != unavailable {
			return false
		}
	}
	return true
}

// onOurClock takes a time from an object to the operator's clock.
func (s *Sources) onOurClock(t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return t.Add(s.cluster.OperatorAhead)
}
