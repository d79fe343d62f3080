package status

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/apitime"
)

func (l lister) listComponents(wanted func(*v1alpha1.Component) bool) []v1alpha1.Component {
	var list []v1alpha1.Component
	for i := range l.Grouping.Components {
		if c := &l.Grouping.Components[i]; l.InPeriod(c.FirstSeen.Time, c.LastSeen.Time) && wanted(&c.Component) {
			list = append(list, c.Component)
		}
	}
	return list
}

func (l lister) setReadyAt(components []v1alpha1.Component, gaps []v1alpha1.WebhookGap, downtime []v1alpha1.WebhookDowntime) {
	for i := range components {
		components[i].ReadyAt = apitime.Optional(l.componentReadyAt(components[i].Name, gaps, downtime))
	}
}

// componentReadyAt is zero while a workload or webhook of the component has never been ready.
func (l lister) componentReadyAt(name string, gaps []v1alpha1.WebhookGap, downtime []v1alpha1.WebhookDowntime) time.Time {
	at := l.Placement.ReadyAt[name]
	extend := func(owner string, from metav1.MicroTime, to *metav1.MicroTime) {
		switch {
		case at.IsZero() || owner != name || from.After(at.Add(workload.MaxUnexplained)):
		case to == nil:
			at = time.Time{}
		default:
			at = evidence.Latest(at, to.Time)
		}
	}
	for i := range downtime {
		d := &downtime[i]
		extend(d.Component, d.From, d.To)
	}
	for i := range gaps {
		if g := &gaps[i]; g.State == v1alpha1.GapOpen {
			extend(g.Component, g.FirstFailure, nil)
		} else {
			extend(g.Component, g.FirstFailure, &g.LastFailure)
		}
	}
	return at
}
