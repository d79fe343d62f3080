package status

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/component"
)

func (e *evaluation) listComponents(wanted func(*v1alpha1.Component) bool) []v1alpha1.Component {
	var list []v1alpha1.Component
	for i := range e.grouping.components {
		if c := &e.grouping.components[i]; e.listed(c.FirstSeen.Time, c.LastSeen.Time) && wanted(&c.Component) {
			list = append(list, c.Component)
		}
	}
	return list
}

func (e *evaluation) componentsInstalled() verdict {
	spec := e.Spec.Components
	if len(spec.Expected) == 0 && spec.SettlePeriod.Duration == 0 {
		return conditionTrue(v1alpha1.ReasonNothingExpected, "The spec expects no component.")
	}
	if v, lacks := e.lacking(v1alpha1.ConditionComponentsInstalled); lacks {
		return v
	}
	if crds := e.unestablishedCRDs(); len(crds) > 0 {
		return conditionFalse(v1alpha1.ReasonComponentsMissing,
			"Not Established, and so not served: CRD %s. If that lasts, read its conditions.", listOf(crds))
	}

	missing := slices.DeleteFunc(slices.Clone(spec.Expected), func(glob string) bool {
		return slices.ContainsFunc(e.grouping.present, func(name string) bool { return component.Match(glob, name) })
	})
	if len(missing) > 0 && e.Cluster == nil && (!e.History.FirstBoot || !e.logsGroups()) {
		return conditionUnknown(v1alpha1.ReasonNotInEvidence,
			"These logs do not show %s, but they cannot show every install. Run analyze on the cluster.", listOf(missing))
	}
	if len(missing) > 0 {
		return conditionFalse(v1alpha1.ReasonComponentsMissing,
			"Not installed: %s. %s", listOf(missing), suggestion(missing, e.grouping.present, "status.components"))
	}
	if spec.SettlePeriod.Duration > 0 && e.before(e.lastInstall().Add(spec.SettlePeriod.Duration)) {
		return conditionFalse(v1alpha1.ReasonSettling, "Waiting until nothing new has been installed for %s.", span(spec.SettlePeriod.Duration))
	}
	if len(spec.Expected) == 0 {
		return conditionTrue(v1alpha1.ReasonInstalled, "Nothing new was installed for %s.", span(spec.SettlePeriod.Duration))
	}
	return conditionTrue(v1alpha1.ReasonInstalled, "Installed: %s.", listOf(spec.Expected))
}

// unestablishedCRDs names the CRDs of expected components that exist, but whose objects cannot be written yet.
func (e *evaluation) unestablishedCRDs() []string {
	if e.Cluster == nil {
		return nil
	}
	var crds []string
	for _, crd := range e.Cluster.Unestablished {
		names := append(e.grouping.namesOf(e.grouping.owners[evidenceKey{evidence.ItemAPIGroup, crd.Group}]), crd.Group)
		if slices.ContainsFunc(e.Spec.Components.Expected, func(glob string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return component.Match(glob, name) })
		}) {
			crds = append(crds, crd.Name)
		}
	}
	return crds
}

// namesOf returns the name and aliases of a component.
func (g *grouping) namesOf(name string) []string {
	for i := range g.components {
		if c := &g.components[i]; c.Name == name {
			return append([]string{c.Name}, c.Aliases...)
		}
	}
	return nil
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
