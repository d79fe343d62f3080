package status

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// needs is the sources without which a condition cannot be True.
type needs struct {
	// all must work.
	all []evidence.Source
	// oneOf must have one that works, the best first. If none of them ever will, the condition says so in its own way.
	oneOf []evidence.Source
}

// A gate on webhooks also waits for Workloads, unless the operator may not read them: see rolloutBehindWebhooks.
var needsOf = map[string]needs{
	v1alpha1.ConditionLogsAvailable:       {all: []evidence.Source{evidence.Logs}},
	v1alpha1.ConditionComponentsInstalled: {all: []evidence.Source{evidence.Objects}},
	v1alpha1.ConditionWebhooksReady:       {all: []evidence.Source{evidence.Objects}, oneOf: []evidence.Source{evidence.Logs, evidence.Metrics}},
	v1alpha1.ConditionWorkloadsReady:      {all: []evidence.Source{evidence.Workloads, evidence.Objects}},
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

// resyncRetry is how soon a report is judged again after a resync could not confirm a source.
const resyncRetry = time.Second

func (e *evaluation) judgeSources() map[evidence.Source]source {
	if e.Cluster == nil {
		return nil
	}
	sources := map[evidence.Source]source{
		evidence.Logs: e.logsSource(), evidence.Metrics: e.metricsSource(),
		evidence.Objects: e.mirrorSource(evidence.Objects, "Live objects"), evidence.Workloads: e.mirrorSource(evidence.Workloads, "Workloads"),
	}
	for _, s := range sources {
		if s.state == unconfirmed {
			e.before(e.Now.Add(resyncRetry))
		}
	}
	return sources
}

// lacking returns what a condition says if the sources that it needs do not work.
func (e *evaluation) lacking(condition string) (verdict, bool) {
	if e.Cluster == nil {
		return verdict{}, false
	}
	for _, name := range needsOf[condition].all {
		if s := e.sources[name]; s.state != working {
			return s.verdict, true
		}
	}
	var doubt source
	for _, name := range needsOf[condition].oneOf {
		switch s := e.sources[name]; {
		case s.state == working:
			return verdict{}, false
		case s.state == starting && !e.wasTrue(condition):
			return s.verdict, true // What it has yet to read may be a fault.
		case s.state != unavailable && doubt.state == working:
			doubt = s
		}
	}
	return doubt.verdict, doubt.state != working
}

// noneWorks reports whether a condition has none of the sources of which it needs one.
func (e *evaluation) noneWorks(condition string) bool {
	for _, name := range needsOf[condition].oneOf {
		if e.sources[name].state != unavailable {
			return false
		}
	}
	return true
}

func (e *evaluation) mirrorSource(name evidence.Source, title string) source {
	unknown := func(state sourceState, why error) source {
		return source{state, conditionUnknown(v1alpha1.ReasonObjectsUnreadable, "%s are not known: %v.", title, why)}
	}
	switch health := e.Cluster.Health[name]; {
	case apierrors.IsForbidden(health.Err):
		return source{unavailable, conditionUnknown(v1alpha1.ReasonForbidden, "Grant the missing permission: %v.", health.Err)}
	case health.Err != nil:
		return unknown(unavailable, health.Err)
	case e.Resync.Errors[name] != nil:
		// Never Forbidden, which stalls a report: one refusal may come from an apiserver that is still starting.
		return unknown(unconfirmed, e.Resync.Errors[name])
	case health.Starting():
		return source{starting, conditionUnknown(v1alpha1.ReasonObjectsUnreadable, "%s are not known: they have not been listed yet.", title)}
	}
	return source{}
}

func (e *evaluation) metricsSource() source {
	unread := func(state sourceState, why error) source {
		return source{state, conditionUnknown(v1alpha1.ReasonCatchingUp, "The apiserver's metrics cannot be read: %v.", why)}
	}
	switch health := e.Cluster.Health[evidence.Metrics]; {
	case health.Err != nil:
		return unread(unavailable, health.Err)
	case e.Resync.Errors[evidence.Metrics] != nil:
		return unread(unconfirmed, e.Resync.Errors[evidence.Metrics])
	case health.Starting():
		return source{starting, conditionUnknown(v1alpha1.ReasonCatchingUp, "The apiserver's metrics have not been read yet.")}
	}
	return source{}
}
