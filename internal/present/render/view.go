package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/finding"
)

// view is what every human-readable format says about a report, so that they differ only in layout.
type view struct {
	report   *v1alpha1.ClusterBootstrapReport
	clock    finding.Clock
	downtime finding.Downtime
	// brief leaves the workloads that did not matter out of the timeline.
	brief bool
	// namespace is set if the report has only what that namespace waits for.
	namespace string

	// Command is nil unless record made the report.
	Command *commandHeadline

	Source   string
	Verdict  v1alpha1.Verdict
	Tone     tone
	Headline string
	Facts    []string
	Roots    []root
	// conditions leaves out Ready, which the headline gives.
	conditions []condition
	// Unready are the findings about workloads, and Findings the others.
	Unready, Findings []finding.Finding
	Costs             []finding.Cost
	Unseen            []finding.Finding
}

// tone is the colour of a piece of news. Its values are also the page's class names.
type tone string

const (
	plain   tone = ""
	good    tone = "good"
	bad     tone = "bad"
	warn    tone = "warn"
	info    tone = "info"
	etcd    tone = "etcd"
	work    tone = "work"
	timer   tone = "timer"
	muted   tone = "muted"
	heading tone = "heading"
)

func (t tone) Symbol() string {
	switch t {
	case good:
		return "✓"
	case bad:
		return "✗"
	case warn:
		return "!"
	case info:
		return "•"
	default:
		return "?"
	}
}

func toneOf(severity finding.Severity) tone { return [...]tone{bad, warn, info, muted, good}[severity] }

func viewOf(report *v1alpha1.ClusterBootstrapReport, source string) view {
	v := view{report: report, clock: finding.ClockOf(&report.Status), Source: source, Verdict: report.Verdict()}
	v.downtime = finding.DowntimeOf(&report.Status)
	v.Costs = finding.Costs(&report.Status)
	v.namespace = report.Annotations[finding.NamespaceAnnotation]
	for _, f := range finding.Of(report) {
		switch {
		case f.Severity == finding.Unseen:
			v.Unseen = append(v.Unseen, f)
		case f.Topic == finding.Workloads:
			v.Unready = append(v.Unready, f)
		default:
			v.Findings = append(v.Findings, f)
		}
	}
	for _, r := range finding.Roots(&report.Status) {
		alone := len(report.Status.Stuck) == 1 && report.Status.Omitted.Stuck == 0
		v.Roots = append(v.Roots, root{Root: r, InHeadline: alone && v.Verdict != v1alpha1.VerdictPending})
	}
	v.conditions = v.conditionsOf()
	v.Tone, v.Headline = v.headline()
	v.leadWithCommand()
	v.Facts = v.facts()
	return v
}

// components says how many there are, and how long the bootstrap took to install its share of them.
func (v view) components() string {
	status, end := &v.report.Status, finding.BootstrapEnd(v.report)
	var last time.Time
	var later int64
	for _, c := range status.Components {
		switch {
		case c.Preexisting:
		case c.FirstSeen.After(end):
			later++
		case c.LastSeen.Sub(end) <= evidence.InstallBurst:
			last = evidence.Latest(last, c.LastSeen.Time)
		default:
			last = evidence.Latest(last, end)
		}
	}
	// A list that is too long keeps its oldest and its newest entries.
	if n := len(status.Components); n > 0 && !status.Components[(n-1)/2].Preexisting && status.Components[(n-1)/2].FirstSeen.After(end) {
		later += status.Omitted.Components
	}
	text := phrase.Count(status.Summary.Components, "component")
	if !last.IsZero() && v.report.Spec.Since == nil && status.Command == nil {
		text = phrase.Count(status.Summary.Components-later, "component") + " in " + phrase.Duration(last.Sub(v.clock.Zero))
		if later > 0 {
			text += fmt.Sprintf(", and %d later", later)
		}
	}
	if status.Summary.ComponentsAtLeast {
		return "at least " + text
	}
	return text
}

func (v view) facts() []string {
	status, spec := &v.report.Status, &v.report.Spec
	var facts []string
	if status.Summary.Components > 0 || (status.Summary.Workloads == 0 && !finding.ObjectsAlone(status)) {
		facts = append(facts, v.components())
	}
	if workloads := status.Summary.Workloads; workloads > 0 {
		facts = append(facts, phrase.Count(workloads, "workload"))
	}
	if status.Coverage.ListsOnlyJudged() {
		facts = []string{"only what this gate judges"}
	}
	if v.namespace != "" {
		facts = slices.Insert(facts, 0, "only what namespace "+v.namespace+" waits for")
	}
	if len(v.downtime) > 0 && !v.downtime.Ongoing() {
		facts = append(facts, "last webhook downtime ended at "+v.clock.Offset(v.downtime.End()))
	}

	var versions []string
	for _, server := range status.APIServers {
		if server.Version != "" && !slices.Contains(versions, server.Version) {
			versions = append(versions, server.Version)
		}
	}
	if len(versions) > 0 {
		facts = append(facts, "Kubernetes "+strings.Join(versions, ", "))
	}
	if !v.clock.Zero.IsZero() && !evidence.IsUndated(v.clock.Zero) {
		facts = append(facts, fmt.Sprintf("from %s UTC", v.clock.Zero.UTC().Format(time.DateTime)))
	}
	if spec.Since != nil && status.Command == nil {
		facts = append(facts, fmt.Sprintf("only since %s UTC", spec.Since.UTC().Format(time.DateTime)))
	}
	if spec.Until != nil {
		facts = append(facts, fmt.Sprintf("only until %s UTC", spec.Until.UTC().Format(time.DateTime)))
	}
	return facts
}

// Symbol goes before the headline.
func (v view) Symbol() string {
	if v.Verdict == v1alpha1.VerdictUnknown && v.Tone == warn {
		return muted.Symbol()
	}
	return v.Tone.Symbol()
}

// AxisTitle says what the offsets count from.
func (v view) AxisTitle() string {
	if command := v.report.Status.Command; command != nil && !command.StartUnknown {
		return "time since the command started"
	}
	if v.clock.AtStart {
		return "time since the apiserver started"
	}
	return "time since the earliest evidence"
}
