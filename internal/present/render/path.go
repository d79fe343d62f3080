package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/finding"
)

// causeCells has the letter with which a bar of each cause begins, so that nothing depends on colour. Colours group them:
// failures, the node, pulls, the workload's own work, and timers.
var causeCells = map[v1alpha1.WaitCause]cell{
	v1alpha1.WaitMissingObject: {"M", bad}, v1alpha1.WaitImageUnavailable: {"X", bad}, v1alpha1.WaitCrashLoop: {"C", bad},
	v1alpha1.WaitWebhook: {"W", bad}, v1alpha1.WaitRejected: {"D", bad},
	v1alpha1.WaitUnschedulable: {"U", warn}, v1alpha1.WaitNetwork: {"N", warn}, v1alpha1.WaitVolume: {"V", warn},
	v1alpha1.WaitImagePull: {"P", info}, v1alpha1.WaitImagePullQueue: {"Q", info},
	v1alpha1.WaitInitContainer: {"I", work}, v1alpha1.WaitStarting: {"S", work}, v1alpha1.WaitJob: {"J", work}, v1alpha1.WaitControlPlane: {"K", work},
	v1alpha1.WaitGate: {"G", timer}, v1alpha1.WaitRetryBackoff: {"R", timer},
	v1alpha1.WaitIdle: {"Z", muted},
}

func cellOf(cause v1alpha1.WaitCause) cell { return cmp.Or(causeCells[cause], cell{"?", muted}) }

// PathSummary says how long the critical path is, and where it ends.
func (v view) PathSummary() string {
	path := v.report.Status.CriticalPath
	last, length := path[len(path)-1], phrase.Duration(finding.PathLength(path))
	if last.Ongoing {
		return fmt.Sprintf("%s so far, waiting for %s", length, last.Workload)
	}
	return fmt.Sprintf("%s, ending with %s", length, last.Workload)
}

// PathCaveat is empty if every edge of the path is declared.
func (v view) PathCaveat() string {
	if slices.ContainsFunc(v.report.Status.CriticalPath, func(s v1alpha1.PathSegment) bool { return s.Inferred }) {
		return "The order is inferred: each install is taken to have waited for what became ready just before it."
	}
	return ""
}

// Without --all, at most costsInFull causes are explained, and only those with minPercent of the time.
const costsInFull, minPercent = 4, 5

// LargeCosts are those that get a remedy.
func (v view) LargeCosts() []finding.Cost {
	large := v.Costs[:min(len(v.Costs), costsInFull)]
	if i := slices.IndexFunc(large, func(c finding.Cost) bool { return c.Percent < minPercent }); i > 0 {
		return large[:i]
	}
	return large
}

// SmallCosts are the rest.
func (v view) SmallCosts() []finding.Cost { return v.Costs[len(v.LargeCosts()):] }

func (t *terminal) costs(v view, all bool) {
	if len(v.Costs) == 0 {
		return
	}
	t.section("Where the time went", v.PathSummary())
	large, small := v.LargeCosts(), v.SmallCosts()
	if all {
		large, small = v.Costs, nil
	}
	const indent, barColumns = "             ", 20
	for _, c := range large {
		figures := padLeft(phrase.Duration(c.Length), 7) + padLeft(fmt.Sprintf("%d%%", c.Percent), 5) + " "
		title := clip(c.Title(), t.width-len(indent))
		bar := strings.Repeat("█", max(0, min(max(1, c.Percent*barColumns/100), t.width-len(indent)-columns(title)-1)))
		t.line(t.paint(heading, figures+title), " ", t.paint(cellOf(c.Cause).tone, bar))
		for _, example := range c.Examples() {
			t.item(plain, indent, muted, example)
		}
		t.item(good, indent[2:]+"→ ", plain, c.Remedy)
	}
	var rest []string
	for _, c := range small {
		rest = append(rest, c.Title()+" "+phrase.Duration(c.Length))
	}
	if len(rest) > 0 {
		t.item(plain, indent, muted, "Smaller: "+strings.Join(rest, "; ")+". --all explains them.")
	}
	t.item(plain, indent, muted, v.PathCaveat())
}

func (v view) pathRow() []row {
	path := v.report.Status.CriticalPath
	if len(path) == 0 {
		return nil
	}
	r := row{Label: "critical path", Tone: heading, At: v.clock.Offset(path[0].From.Time), Note: phrase.Duration(finding.PathLength(path))}
	for _, s := range path {
		r.Marks = append(r.Marks, v.segmentMark(s))
	}
	return []row{r}
}

func (v view) segmentMark(s v1alpha1.PathSegment) mark {
	m := v.mark(markOnPath, s.From.Time, s.To.Time, phrase.WaitTitle(s.Cause)+", "+phrase.Duration(s.To.Sub(s.From.Time)), s.Workload, s.Detail)
	m.Cause = s.Cause
	return m
}

// workloadRow draws its phases thinly, and its part of the critical path over them.
func (v view) workloadRow(w v1alpha1.Workload) row {
	_, name, _ := strings.Cut(w.Name, "/")
	r := row{Label: name, At: v.clock.Offset(w.Phases[0].From.Time), Note: strings.ToLower(string(w.State))}
	for _, phase := range w.Phases {
		m := v.mark(markPhase, phase.From.Time, phase.From.Time, phrase.WaitTitle(phase.Cause)+", still going on", w.Name, w.Detail)
		m.To = openEnded
		if to := phase.To; to != nil {
			m = v.mark(markPhase, phase.From.Time, to.Time, phrase.WaitTitle(phase.Cause)+", "+phrase.Duration(to.Sub(phase.From.Time)), w.Name)
		}
		m.Cause = phase.Cause
		r.Marks = append(r.Marks, m)
	}
	for _, s := range v.report.Status.CriticalPath {
		if s.Workload == w.Name {
			r.Marks, r.Tone = append(r.Marks, v.segmentMark(s)), heading
		}
	}
	switch {
	case w.State == v1alpha1.WorkloadBlocked:
		r.Tone, r.Note = bad, "blocked: "+phrase.WaitTitle(w.Cause)
	case w.State == v1alpha1.WorkloadReady && w.ReadyAt != nil:
		r.Note = "ready after " + phrase.Duration(w.ReadyAt.Sub(w.CreatedAt.Time))
	}
	return r
}

// workloadsByComponent returns those that have a bar to draw, oldest first.
func (v view) workloadsByComponent() map[string][]v1alpha1.Workload {
	workloads := slices.Clone(v.report.Status.Workloads)
	slices.SortStableFunc(workloads, func(a, b v1alpha1.Workload) int { return a.CreatedAt.Compare(b.CreatedAt.Time) })
	byComponent := map[string][]v1alpha1.Workload{}
	for _, w := range workloads {
		if len(w.Phases) == 0 {
			continue
		}
		if !slices.ContainsFunc(v.report.Status.Components, func(c v1alpha1.Component) bool { return c.Name == w.Component }) {
			w.Component = ""
		}
		byComponent[w.Component] = append(byComponent[w.Component], w)
	}
	return byComponent
}

// quickStart is the longest that a workload off the path can take and still have no row in a brief view.
const quickStart = 30 * time.Second

// workloadRows leaves out of a brief view those that nothing waited for and that started quickly.
func (v view) workloadRows(workloads []v1alpha1.Workload, nested bool) (rows []row) {
	for _, w := range workloads {
		r := v.workloadRow(w)
		r.Nested = nested
		if !v.brief || r.Tone != plain || r.Marks[len(r.Marks)-1].To-r.Marks[0].From > quickStart {
			rows = append(rows, r)
		}
	}
	return rows
}

// withWorkloads returns the rows of a component. If it has only one workload, the two share a row.
func (v view) withWorkloads(component row, workloads []v1alpha1.Workload) []row {
	if len(workloads) != 1 {
		return append([]row{component}, v.workloadRows(workloads, true)...)
	}
	bar := v.workloadRow(workloads[0])
	component.Marks, component.Tone, component.Note = slices.Concat(component.Marks, bar.Marks), cmp.Or(bar.Tone, component.Tone), bar.Note
	return []row{component}
}

func (v view) workloadTable() table {
	t := table{ID: "workloads", Title: "Workloads", Columns: []string{"Workload", "Component", "Created", "Ready after", "State", "Waiting for"}}
	tones := map[v1alpha1.WorkloadState]tone{v1alpha1.WorkloadBlocked: bad, v1alpha1.WorkloadProgressing: warn, v1alpha1.WorkloadReady: good}
	for _, w := range v.report.Status.Workloads {
		took := noNumber("-")
		if w.ReadyAt != nil {
			took = duration(w.ReadyAt.Sub(w.CreatedAt.Time))
		}
		t.Rows = append(t.Rows, []value{
			words(w.Name), words(w.Component), offset(w.CreatedAt.Sub(v.clock.Zero)), took, words(w.State).in(tones[w.State]), words(phrase.Waiting(w.Cause, w.Detail)),
		})
	}
	return t
}

func (v view) pathTable() table {
	t := table{ID: "path", Title: "Critical path", Columns: []string{"From", "Length", "Cause", "Workload", "Detail"}}
	for _, s := range v.report.Status.CriticalPath {
		t.Rows = append(t.Rows, []value{
			offset(s.From.Sub(v.clock.Zero)), duration(s.To.Sub(s.From.Time)), words(s.Cause), words(s.Workload), words(s.Detail),
		})
	}
	return t
}

// workloadNews has a line for each workload that becomes ready, or is blocked by something that is not a root.
func (v view) workloadNews() (all []news) {
	for _, w := range v.report.Status.Workloads {
		switch {
		case w.State == v1alpha1.WorkloadBlocked && !finding.Explained(&v.report.Status, w.Name):
			all = append(all, news{key: fmt.Sprintln("blocked", w.Name, w.Detail), tone: warn, text: phrase.Unready(w.Name, true, w.Cause, w.Detail)})
		case w.State == v1alpha1.WorkloadReady && w.ReadyAt != nil:
			all = append(all, news{key: "ready " + w.Name, at: w.ReadyAt.Time, tone: good, text: w.Name + " is ready"})
		}
	}
	return all
}
