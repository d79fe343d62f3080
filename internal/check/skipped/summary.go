package skipped

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/finding"
)

const namesShown = 5

// Summary puts the result into words. source says what was read.
func (r *Result) Summary(source string) finding.Summary {
	summary := finding.Summary{Severity: finding.Unseen, LimitsTitle: "Not checked", Limits: slices.Concat(r.Unchecked, r.Limits)}
	if r.skippedCalls > 0 {
		summary.Facts = append(summary.Facts, phrase.Count(r.skippedCalls, "skipped call"))
	}
	summary.Facts = append(summary.Facts, source)

	confirmed := 0
	for i := range r.Groups {
		f := r.Groups[i].finding()
		if f.Severity == finding.Critical {
			confirmed += len(r.Groups[i].Names) + r.Groups[i].Unnamed
		}
		summary.Findings = append(summary.Findings, f)
	}
	switch suspects := r.Existing() - confirmed; {
	case confirmed > 0 && suspects > 0:
		summary.Severity, summary.Headline = finding.Critical, fmt.Sprintf("%s skipped a webhook, and %d more may have", phrase.Count(confirmed, "object"), suspects)
	case confirmed > 0:
		summary.Severity, summary.Headline = finding.Critical, phrase.Count(confirmed, "object")+" skipped a webhook"
	case suspects > 0:
		summary.Severity, summary.Headline = finding.Warning, phrase.Count(suspects, "object")+" may have skipped a webhook"
	case len(r.Unchecked) > 0:
		summary.Headline = "No object was found, but not everything could be checked"
	case r.skippedCalls > 0:
		summary.Severity, summary.Headline = finding.Notice, "Calls were skipped, but the audit log shows no affected object that is left"
	default:
		summary.Severity, summary.Headline = finding.Fine, "No skipped call was seen"
	}
	return summary
}

func (g *Group) finding() finding.Finding {
	f := finding.Finding{Severity: finding.Critical, Steps: []finding.Step{{Advice: g.Advice, Command: g.Command}}}
	verb, proof := "skipped", "Confirmed by the audit log"
	if slices.ContainsFunc(g.objects, func(o *Object) bool { return o.Evidence != ByAudit }) {
		f.Severity, verb, proof = finding.Warning, "may have skipped", "Created while calls were failing"
	}
	count := len(g.Names) + g.Unnamed
	var subject string
	switch {
	case g.Resource == "pods" && g.Owner != "":
		subject = phrase.Count(count, "pod") + " of " + g.Owner
		if len(g.Names) > 0 {
			f.Details = append(f.Details, phrase.List(g.Names, namesShown))
		}
	case len(g.Names) == 0:
		subject = fmt.Sprintf("%s (%s, name unknown)", phrase.Count(count, "object"), strings.TrimSuffix(g.Resource+" in "+g.Namespace, " in "))
	default:
		subject = strings.TrimSuffix(fmt.Sprintf("%s/%s in %s", g.Resource, g.Names[0], g.Namespace), " in ")
	}
	f.Title = fmt.Sprintf("%s %s %s", subject, verb, phrase.List(g.Webhooks, namesShown))

	first := slices.MinFunc(g.objects, func(a, b *Object) int { return a.At.Compare(b.At) })
	f.Details = append(f.Details, fmt.Sprintf("%s, at %s.", proof, first.At.Format(time.DateTime+" UTC")))
	if slices.ContainsFunc(g.objects, func(o *Object) bool { return o.namedByTime }) {
		f.Details = append(f.Details, "The audit log lacks generated names, so they are matched by creation time.")
	}
	if i := slices.IndexFunc(g.objects, func(o *Object) bool { return o.Undecided != "" }); i >= 0 {
		f.Details = append(f.Details, fmt.Sprintf("It is undecided whether %s guards it: %s.", g.objects[i].Webhook, g.objects[i].Undecided))
	}
	return f
}
