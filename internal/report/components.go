package report

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/component"
)

func (e *evaluation) listComponents() []v1alpha1.Component {
	list := make([]v1alpha1.Component, 0, len(e.grouping.components))
	for i := range e.grouping.components {
		if c := &e.grouping.components[i]; e.listed(c.FirstSeen.Time, c.LastSeen.Time) {
			list = append(list, c.Component)
		}
	}
	return list
}

func (e *evaluation) componentsInstalled() Verdict {
	spec := e.Spec.Components
	if len(spec.Expected) == 0 && spec.SettlePeriod.Duration == 0 {
		return Holds(v1alpha1.ReasonNothingExpected, "The spec expects no component.")
	}
	if e.Cluster != nil && e.Cluster.ObjectsProblem != nil {
		return *e.Cluster.ObjectsProblem
	}

	missing := slices.DeleteFunc(slices.Clone(spec.Expected), func(glob string) bool {
		return slices.ContainsFunc(e.grouping.present, func(name string) bool { return component.Match(glob, name) })
	})
	if len(missing) > 0 && e.Cluster == nil && (!e.History.FirstBoot || !e.logsGroups()) {
		return CannotTell(v1alpha1.ReasonNotInEvidence,
			"These logs do not show %s, but they cannot show every install. Run analyze on the cluster.", some(missing))
	}
	if len(missing) > 0 {
		return Fails(v1alpha1.ReasonComponentsMissing,
			"Not installed: %s. Install it, or name it as status.components does.", some(missing))
	}
	if spec.SettlePeriod.Duration > 0 && e.before(e.lastInstall().Add(spec.SettlePeriod.Duration)) {
		return Fails(v1alpha1.ReasonSettling, "Waiting for %s in which nothing new is installed.", span(spec.SettlePeriod.Duration))
	}
	if len(spec.Expected) == 0 {
		return Holds(v1alpha1.ReasonInstalled, "Nothing new was installed for %s.", span(spec.SettlePeriod.Duration))
	}
	return Holds(v1alpha1.ReasonInstalled, "Installed: %s.", some(spec.Expected))
}

func (e *evaluation) lastInstall() time.Time {
	if e.Cluster != nil {
		return e.Cluster.LastInstall
	}
	last := e.History.From
	for _, c := range e.grouping.components {
		if c.LastSeen.After(last) {
			last = c.LastSeen.Time
		}
	}
	return last
}
