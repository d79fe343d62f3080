package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/finding"
	"github.com/bootreport/bootreport/internal/phrase"
)

// view is what every human-readable format says about a report, so that they differ only in layout.
type view struct {
	report *v1alpha1.ClusterBootstrapReport
	clock  finding.Clock

	Source   string
	Verdict  finding.Verdict
	Tone     tone
	Headline string
	Facts    []string
	// Conditions leaves out Ready, which the headline gives.
	Conditions []condition
	Findings   []finding.Finding
	Unseen     []finding.Finding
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

func toneOf(severity finding.Severity) tone { return [...]tone{bad, warn, info, muted}[severity] }

type condition struct {
	metav1.Condition
	Tone tone
}

func viewOf(report *v1alpha1.ClusterBootstrapReport, source string) view {
	v := view{report: report, clock: finding.ClockOf(&report.Status), Source: source, Verdict: finding.VerdictOf(report)}
	for _, f := range finding.Of(report) {
		if f.Severity == finding.Unseen {
			v.Unseen = append(v.Unseen, f)
		} else {
			v.Findings = append(v.Findings, f)
		}
	}
	for _, c := range report.Status.Conditions {
		shown := condition{c, muted}
		switch {
		case c.Type == v1alpha1.ConditionReady || v.Verdict == finding.Pending:
			continue
		case c.Status == metav1.ConditionFalse, c.Type == v1alpha1.ConditionStalled:
			shown.Tone = bad
		case c.Status == metav1.ConditionTrue:
			shown.Tone = good
		}
		v.Conditions = append(v.Conditions, shown)
	}
	v.Tone, v.Headline = v.headline()
	v.Facts = v.facts()
	return v
}

func (v view) headline() (tone, string) {
	when := ""
	if v.report.Status.Coverage.To != nil {
		when = " at the end of the log"
	}
	troubles := v.troubles()
	after := ""
	if troubles != "" {
		after = ", after " + troubles
	}
	switch v.Verdict {
	case finding.Pending:
		return muted, "Not judged yet: the operator has not seen this spec"
	case finding.Stalled:
		return bad, "Stalled" + after
	case finding.NotReady:
		return bad, "Not ready" + when + after
	case finding.Unknown:
		return warn, "Readiness unknown" + when + after
	}
	if v.hasCondition(bad) {
		return warn, "Ready by its spec, but a condition is failing" + when
	}
	if v.hasCondition(muted) {
		return muted, "Ready by its spec, but a condition is unknown" + when + after
	}
	if troubles != "" {
		return warn, "Ready" + when + after
	}
	return good, "Ready" + when + ": no webhook gap or etcd trouble seen"
}

func (v view) hasCondition(tone tone) bool {
	return slices.ContainsFunc(v.Conditions, func(c condition) bool { return c.Tone == tone })
}

func (v view) troubles() string {
	status := &v.report.Status
	var outages int64
	for _, e := range status.Etcd.Episodes {
		if e.Kind == v1alpha1.EpisodeOutage {
			outages++
		}
	}
	var parts []string
	add := func(n int64, noun string) {
		if n > 0 {
			parts = append(parts, phrase.Count(n, noun))
		}
	}
	add(status.Summary.WebhookGaps, "webhook gap")
	if status.Omitted.EtcdEpisodes > 0 {
		add(status.Summary.EtcdEpisodes, "etcd episode")
	} else {
		add(outages, "etcd outage")
		add(status.Summary.EtcdEpisodes-outages, "etcd stall")
	}
	return phrase.List(parts, len(parts))
}

func (v view) facts() []string {
	status := &v.report.Status
	components := phrase.Count(status.Summary.Components, "component")
	var last time.Time
	for _, c := range status.Components {
		if !c.Preexisting && c.LastSeen.After(last) {
			last = c.LastSeen.Time
		}
	}
	spec := &v.report.Spec
	if !last.IsZero() && spec.Since == nil {
		components += " in " + phrase.Duration(last.Sub(v.clock.Zero))
	}
	facts := []string{components}

	var versions []string
	for _, server := range status.APIServers {
		if server.Version != "" && !slices.Contains(versions, server.Version) {
			versions = append(versions, server.Version)
		}
	}
	if len(versions) > 0 {
		facts = append(facts, "Kubernetes "+strings.Join(versions, ", "))
	}
	if !v.clock.Zero.IsZero() {
		facts = append(facts, fmt.Sprintf("from %s UTC", v.clock.Zero.UTC().Format(time.DateTime)))
	}
	if spec.Since != nil {
		facts = append(facts, fmt.Sprintf("only since %s UTC", spec.Since.UTC().Format(time.DateTime)))
	}
	if spec.Until != nil {
		facts = append(facts, fmt.Sprintf("only until %s UTC", spec.Until.UTC().Format(time.DateTime)))
	}
	return facts
}

// Symbol goes before the headline.
func (v view) Symbol() string {
	if v.Verdict == finding.Unknown {
		return muted.Symbol()
	}
	return v.Tone.Symbol()
}

// AxisTitle says what the offsets count from.
func (v view) AxisTitle() string {
	if v.clock.AtStart {
		return "time since the apiserver started"
	}
	return "time since the earliest evidence"
}
