package coldstart

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/finding"
)

const namesShown, fixesShown = 5, 20

// Summary puts the result into words. source says what was read.
func (r *Result) Summary(source string) finding.Summary {
	summary := finding.Summary{
		Severity: finding.Fine, Headline: "No webhook would keep the cluster from coming back",
		Facts: []string{phrase.Count(r.Checked, "admission webhook"), source}, LimitsTitle: "Assumed", Limits: r.worthReading,
	}
	switch count := phrase.Count(len(r.Deadlocks), "deadlock"); {
	case r.Certain() > 0:
		summary.Severity, summary.Headline = finding.Critical, count+" could keep the cluster from coming back with every pod and node gone"
	case len(r.Refusals) > 0:
		summary.Severity = finding.Critical
		summary.Headline = phrase.Count(len(r.Refusals), "webhook") + " would make the apiserver refuse what the cluster needs"
	case len(r.Deadlocks) > 0:
		summary.Severity, summary.Headline = finding.Unseen, count+" cannot be ruled out"
	case len(r.Unchecked) > 0:
		summary.Severity, summary.Headline = finding.Unseen, "Cannot tell whether a webhook would keep the cluster from coming back"
	case len(r.Warnings) > 0:
		summary.Severity, summary.Headline = finding.Warning, summary.Headline+", if what is assumed holds"
	}
	for _, deadlock := range r.Deadlocks {
		summary.Findings = append(summary.Findings, deadlock.finding())
	}
	for _, refusal := range r.Refusals {
		summary.Findings = append(summary.Findings, finding.Finding{
			Severity: finding.Critical, Title: refusal.label + " refuses a request even while it is up",
			Evidence: fmt.Sprintf("The cluster needs %s. The webhook fails closed, and %s.", refusal.Needs, refusal.Reason),
			Steps:    finding.Advise("Test for a field with has(), or for a key with in, before the condition reads it."),
		})
	}
	for _, note := range r.Unchecked {
		summary.Findings = append(summary.Findings, finding.Finding{Severity: finding.Unseen, Title: "Not checked", Evidence: note})
	}
	for _, warning := range r.Warnings {
		summary.Findings = append(summary.Findings, warning.finding())
	}
	return summary
}

func (w Warning) finding() finding.Finding {
	if w.IfCallsHang == nil {
		return finding.Finding{
			Severity: finding.Warning, Title: "The answer rests on an assumption", Evidence: w.Reason, Steps: finding.Advise(w.Advice),
		}
	}
	f := w.IfCallsHang.finding()
	f.Severity, f.Title, f.Evidence = finding.Warning, "If calls hang: "+f.Title, w.Reason
	return f
}

func (d Deadlock) finding() finding.Finding {
	f := finding.Finding{Severity: finding.Critical, Title: phrase.List(d.labels, namesShown) + " block what their own servers need"}
	if len(d.Webhooks) == 1 {
		f.Title = d.labels[0] + " waits for itself"
	}
	if d.Undecided {
		f.Severity, f.Title = finding.Unseen, "Undecided: "+f.Title
	}
	for _, cycle := range d.Cycles {
		f.Details = append(f.Details, chain(cycle, Link.sentences))
	}
	shown := d.Fixes[:min(len(d.Fixes), fixesShown)]
	for _, fix := range shown {
		f.Steps = append(f.Steps, finding.Step{Advice: fix.advice(), Command: fix.Command})
	}
	f.Steps = append(f.Steps, lastingChanges(shown)...)
	if more := len(d.Fixes) - fixesShown; more > 0 {
		f.Steps = append(f.Steps, finding.Step{Advice: fmt.Sprintf("-o json has %s, which are needed too.", phrase.Count(more, "more change"))})
	}
	return f
}

// lastingChanges has one step for each owner of the patched configurations.
func lastingChanges(fixes []Fix) (steps []finding.Step) {
	var owners []inventory.Owner
	all, owned := sets.New[string](), map[inventory.Owner]sets.Set[string]{}
	for _, fix := range fixes {
		all.Insert(fix.webhook.configuration())
		for _, owner := range fix.Owners {
			if owned[owner] == nil {
				owners, owned[owner] = append(owners, owner), sets.New[string]()
			}
			owned[owner].Insert(fix.webhook.configuration())
		}
	}
	for _, owner := range owners {
		change := "this change"
		if !owned[owner].Equal(all) {
			change = "the change to " + phrase.List(sets.List(owned[owner]), namesShown)
		}
		steps = append(steps, finding.Step{Advice: undoing(owner, change)})
	}
	if slices.ContainsFunc(fixes, func(fix Fix) bool { return len(fix.Owners) == 0 }) {
		steps = append(steps, finding.Step{Advice: "Make the same change in the manifest too, or the next apply may undo it."})
	}
	return steps
}

// undoing says when an owner takes a change back, and where it would last.
func undoing(owner inventory.Owner, change string) string {
	named := strings.TrimSpace(string(owner.Kind) + " " + owner.Name)
	switch owner.Kind {
	case inventory.FluxKustomization:
		return fmt.Sprintf("Flux will undo %s at its next reconcile. Make it in the source of the %s.", change, named)
	case inventory.FluxHelmRelease:
		return fmt.Sprintf("Flux will undo %s at the next upgrade, or sooner if it corrects drift. "+
			"Make it in the values or postRenderers of the %s.", change, named)
	case inventory.ArgoApplication:
		return fmt.Sprintf("Argo CD will undo %s at the next sync, or at once with selfHeal. Make it in the source of the %s.", change, named)
	case inventory.Helm:
		// Helm 4 applies on the server, where the field then belongs to kubectl.
		return fmt.Sprintf("Helm will undo %s at the next upgrade, or fail on the conflict. Make it in the chart or the values of the %s.",
			change, strings.TrimSpace("release "+owner.Name))
	}
	return fmt.Sprintf("The next write by %s will undo %s. Make it in that controller's settings.", owner.Name, change)
}

func chain(cycle []Link, words func(Link) string) string {
	var sentences []string
	for _, link := range cycle {
		sentences = append(sentences, words(link))
	}
	return strings.Join(sentences, " In turn, ")
}

// String is as in "CREATE pods in shop".
func (r Request) String() string {
	text := r.Operation + " " + r.Resource
	switch r.Namespace {
	case "":
		return text
	case otherNamespace:
		return text + " in another namespace"
	}
	return text + " in " + r.Namespace
}

// briefly is for a link that is there only if an assumption is wrong.
func (l Link) briefly() string {
	blocker := l.blocker.label + " "
	if l.blocker == l.waiting {
		blocker = ""
	}
	return fmt.Sprintf("%s needs %s, and %swould block that (%s).", l.waiting.label, l.Needs, blocker, l.Request)
}

func (l Link) sentences() string {
	request := l.Request
	text := l.waiting.label
	if l.Service != "" {
		text += " (Service " + l.Service + ")"
	}
	text += " needs " + l.Needs + ". "
	switch {
	case len(l.Hanging) == 1:
		text += fmt.Sprintf("That request (%s) goes to %s. It fails open, but if its call hangs it takes %ds, and the request ends after %s.",
			request, l.Hanging[0], l.HangSeconds, l.need.deadline())
	case l.Hanging != nil:
		text += fmt.Sprintf("That request (%s) goes to %s. They fail open, but if their calls hang they take %ds, and the request ends after %s.",
			request, phrase.List(l.Hanging, namesShown), l.HangSeconds, l.need.deadline())
	case l.Undecided != "":
		text += fmt.Sprintf("That request (%s) may go to %s, which fails closed.", request, l.blocker.label)
	default:
		text += fmt.Sprintf("That request (%s) goes to %s, which fails closed.", request, l.blocker.label)
	}
	if l.Undecided != "" {
		text += fmt.Sprintf(" It is undecided for %s: %s.", l.blocker.label, l.Undecided)
	}
	return text
}

func (f Fix) advice() string {
	var exempt []string
	if f.Nodes {
		exempt = append(exempt, "what a node needs to join")
	}
	switch len(f.Namespaces) {
	case 0:
	case 1:
		exempt = append(exempt, "the namespace "+f.Namespaces[0])
	default:
		exempt = append(exempt, "the namespaces "+phrase.List(f.Namespaces, namesShown))
	}
	return fmt.Sprintf("Exempt %s from %s:", strings.Join(exempt, " and "), f.webhook.label)
}
