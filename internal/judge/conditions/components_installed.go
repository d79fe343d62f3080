package conditions

import (
	"slices"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/component"
)

func (j *Judgement) componentsInstalled() verdict {
	spec := j.Spec.Components
	if len(spec.Expected) == 0 && spec.SettlePeriod.Duration == 0 {
		return conditionTrue(v1alpha1.ReasonNothingExpected, "The spec expects no component.")
	}
	if v, lacks := j.lacking(v1alpha1.ConditionComponentsInstalled); lacks {
		return v
	}
	if crds := j.unestablishedCRDs(); len(crds) > 0 {
		return conditionFalse(v1alpha1.ReasonComponentsMissing,
			"Not Established, and so not served: CRD %s. If that lasts, read its conditions.", listOf(crds))
	}

	missing := slices.DeleteFunc(slices.Clone(spec.Expected), func(glob string) bool {
		return slices.ContainsFunc(j.Grouping.Present, func(name string) bool { return component.Match(glob, name) })
	})
	if len(missing) > 0 && !j.showsAllInstalls {
		return conditionUnknown(v1alpha1.ReasonNotInEvidence,
			"These logs do not show %s, but they cannot show every install. Run analyze on the cluster.", listOf(missing))
	}
	if len(missing) > 0 {
		return conditionFalse(v1alpha1.ReasonComponentsMissing,
			"Not installed: %s. %s", listOf(missing), j.suggestion(missing, j.Grouping.Present, "status.components"))
	}
	if spec.SettlePeriod.Duration > 0 && j.before(j.cluster.LastInstall.Add(spec.SettlePeriod.Duration)) {
		return conditionFalse(v1alpha1.ReasonSettling, "Waiting until nothing new has been installed for %s.", span(spec.SettlePeriod.Duration))
	}
	if len(spec.Expected) == 0 {
		return conditionTrue(v1alpha1.ReasonInstalled, "Nothing new was installed for %s.", span(spec.SettlePeriod.Duration))
	}
	return conditionTrue(v1alpha1.ReasonInstalled, "Installed: %s.", listOf(spec.Expected))
}

// unestablishedCRDs names the CRDs of expected components that exist, but whose objects cannot be written yet.
func (j *Judgement) unestablishedCRDs() []string {
	var crds []string
	for _, crd := range j.cluster.Unestablished {
		names := j.Grouping.NamesOf(crd.Group)
		if slices.ContainsFunc(j.Spec.Components.Expected, func(glob string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return component.Match(glob, name) })
		}) {
			crds = append(crds, crd.Name)
		}
	}
	return crds
}
