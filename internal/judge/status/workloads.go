package status

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/criticalpath"
	"github.com/bootreport/bootreport/internal/judge/snapshot"
)

// placement is the workloads with their components. It depends on neither a spec nor the time, so reports share it.
type placement struct {
	// all is sorted by creation.
	all       []placed
	component map[*workload.Workload]string
	// readyAt is when the first workloads of each component were all ready. It is zero if they have not been.
	readyAt map[string]time.Time
	// chain is that of the whole history. It is found on demand, since a latched gate has no path.
	chain func() criticalpath.Chain
}

type placed struct {
	*workload.Workload
	name, component string
}

func (g *grouping) place(workloads *snapshot.Workloads) *placement {
	if workloads == nil {
		return &placement{}
	}
	if g.placed == workloads.Snapshot {
		return g.placement
	}
	p := &placement{
		component: map[*workload.Workload]string{}, readyAt: map[string]time.Time{},
		chain: sync.OnceValue(func() criticalpath.Chain { return criticalpath.ChainOf(workloads.Snapshot, time.Time{}, time.Time{}) }),
	}
	for _, w := range slices.Concat(workloads.Removed, workloads.Workloads) {
		p.component[w] = g.componentOf(w)
		p.all = append(p.all, placed{w, w.String(), p.component[w]})
	}
	slices.SortStableFunc(p.all, func(a, b placed) int { return a.CreatedAt.Compare(b.CreatedAt) })
	for _, w := range p.all {
		sofar, begun := p.readyAt[w.component]
		switch {
		case w.Basis == workload.FromKubelet, !w.RemovedAt.IsZero() && w.Install.ReadyAt.IsZero():
		case begun && (sofar.IsZero() || w.CreatedAt.After(sofar.Add(evidence.InstallBurst))): // It was added later.
		case w.Install.ReadyAt.IsZero():
			p.readyAt[w.component] = time.Time{}
		default:
			p.readyAt[w.component] = evidence.Latest(sofar, w.Install.ReadyAt)
		}
	}
	g.placed, g.placement = workloads.Snapshot, p
	return p
}

// componentOf goes by a Service of the same name, then by labels, then by a namespace that only one component uses.
func (g *grouping) componentOf(w *workload.Workload) string {
	if name := g.owners[evidenceKey{evidence.ItemService, w.Namespace + "/" + w.Name}]; name != "" {
		return name
	}
	if g.byName == nil {
		g.index()
	}
	for _, label := range labelNames(w) {
		if name := g.byName[label]; name != "" {
			return name
		}
	}
	if w.Hints.Release != "" || w.Namespace == "default" || w.Namespace == "kube-system" {
		return cmp.Or(labelNames(w)...)
	}
	return cmp.Or(g.byNamespace[w.Namespace], cmp.Or(labelNames(w)...))
}

// labelNames are the names that a workload's own labels give to what it is part of, the best first. Any may be empty.
func labelNames(w *workload.Workload) []string {
	return []string{w.Hints.Release, w.Hints.PartOf, w.Hints.Instance, w.Hints.App}
}

func (g *grouping) index() {
	g.byName, g.byNamespace = map[string]string{}, map[string]string{}
	for i := range g.components {
		c := &g.components[i]
		g.byName[c.Name] = c.Name
		for _, alias := range c.Aliases {
			g.byName[alias] = cmp.Or(g.byName[alias], c.Name)
		}
		for _, service := range c.Services {
			namespace, _, _ := strings.Cut(service.Name, "/")
			if other, used := g.byNamespace[namespace]; used && other != c.Name {
				g.byNamespace[namespace] = ""
			} else {
				g.byNamespace[namespace] = c.Name
			}
		}
	}
}

// conditionOf is a workload's state as this report lists it. Only what a report gates on is worth a write at each crash.
func (e *evaluation) conditionOf(w *workload.Workload) workload.Condition {
	condition := w.Now
	if e.Generation > 0 && !e.expected[w] {
		condition = w.Steady
	}
	if attempts := w.Attempts(); condition.Webhook != "" && len(attempts) > 0 && attempts[len(attempts)-1].Open() {
		if wait := e.webhookOutages().Refine(attempts[len(attempts)-1].Track, time.Time{}).Last(); wait.Cause == v1alpha1.WaitRetryBackoff {
			condition = workload.Condition{State: v1alpha1.WorkloadProgressing, Wait: wait}
		}
	}
	if w.Basis == workload.FromKubelet {
		condition.State = v1alpha1.WorkloadStarted
	}
	return condition
}

// listWorkloads puts those that are not ready first. If there are too many, it keeps them and those that were awaited.
func (e *evaluation) listWorkloads(status *v1alpha1.ClusterBootstrapReportStatus, workloads []placed, isAwaited map[*workload.Workload]bool) {
	var blocked, progressing, awaited, rest []*placed
	for i := range workloads {
		w := &workloads[i]
		state := e.conditionOf(w.Workload).State
		if state != v1alpha1.WorkloadRemoved {
			status.Summary.Workloads++
		}
		switch {
		case state == v1alpha1.WorkloadBlocked:
			blocked = append(blocked, w)
		case state == v1alpha1.WorkloadProgressing:
			progressing = append(progressing, w)
		case isAwaited[w.Workload]:
			awaited = append(awaited, w)
		case state == v1alpha1.WorkloadRemoved && !w.Now.Fails:
		case e.listed(w.CreatedAt, evidence.Latest(w.CreatedAt, w.Install.End(), w.Rollout.End())):
			rest = append(rest, w)
		}
	}
	status.Summary.BlockedWorkloads = int64(len(blocked))
	all := slices.Concat(blocked, progressing, awaited, rest)
	// No entry is shorter than this, so more could not fit in the status.
	const leastBytes = 100
	kept := all[:min(len(all), v1alpha1.MaxWorkloads, cmp.Or(e.MaxBytes, DefaultMaxBytes)/leastBytes)]
	status.Omitted.Workloads = int64(len(all) - len(kept))
	for _, w := range kept {
		status.Workloads = append(status.Workloads, e.describeWorkload(w))
	}
}

func (e *evaluation) describeWorkload(w *placed) v1alpha1.Workload {
	condition := e.conditionOf(w.Workload)
	out := v1alpha1.Workload{
		Name: w.name, Component: w.component, CreatedAt: micro(w.CreatedAt),
		State: condition.State, Cause: condition.Cause, Detail: condition.Detail,
	}
	if w.Basis != workload.FromKubelet {
		out.ReadyAt = optional(w.Install.ReadyAt)
	}
	const maxPhases = 32
	for _, attempt := range w.Attempts() {
		track := attempt.Track
		if slices.ContainsFunc(track, func(p workload.Phase) bool { return p.Webhook != "" }) {
			track = e.webhookOutages().Refine(track, attempt.End())
		}
		for phase, to := range track.Until(attempt.End()) {
			last := len(out.Phases) - 1
			if last >= 0 && (last == maxPhases-1 || out.Phases[last].Cause == phase.Cause && phase.From.After(attempt.From)) {
				out.Phases[last].To = optional(to)
			} else {
				out.Phases = append(out.Phases, v1alpha1.WorkloadPhase{From: micro(phase.From), To: optional(to), Cause: phase.Cause})
			}
		}
	}
	return out
}

// sortWorkloads gives the list its documented order, once it has been cut.
func sortWorkloads(list []v1alpha1.Workload) {
	slices.SortStableFunc(list, func(a, b v1alpha1.Workload) int {
		return cmp.Or(firstIf(a.State == v1alpha1.WorkloadBlocked, b.State == v1alpha1.WorkloadBlocked),
			firstIf(a.State == v1alpha1.WorkloadProgressing, b.State == v1alpha1.WorkloadProgressing), a.CreatedAt.Compare(b.CreatedAt.Time))
	})
}

func (e *evaluation) setReadyAt(components []v1alpha1.Component, gaps []v1alpha1.WebhookGap, downtime []v1alpha1.WebhookDowntime) {
	for i := range components {
		components[i].ReadyAt = optional(e.componentReadyAt(components[i].Name, gaps, downtime))
	}
}

// componentReadyAt is zero while a workload or webhook of the component has never been ready.
func (e *evaluation) componentReadyAt(name string, gaps []v1alpha1.WebhookGap, downtime []v1alpha1.WebhookDowntime) time.Time {
	at := e.placement.readyAt[name]
	extend := func(owner string, from metav1.MicroTime, to *metav1.MicroTime) {
		switch {
		case at.IsZero() || owner != name || from.After(at.Add(workload.Blur)):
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
