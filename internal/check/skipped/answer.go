package skipped

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/render"
)

const namesShown = 5

// Answer puts the result into words. source says what was read.
func (r *Result) Answer(source string) render.Answer {
	answer := render.Answer{NotesTitle: "Not checked", Notes: slices.Concat(r.Unchecked, r.Limits)}
	if r.skippedCalls > 0 {
		answer.Facts = append(answer.Facts, phrase.Count(r.skippedCalls, "skipped call"))
	}
	answer.Facts = append(answer.Facts, source)

	confirmed := 0
	for i := range r.Groups {
		item := r.Groups[i].item()
		if item.Verdict == render.Wrong {
			confirmed += len(r.Groups[i].Names) + r.Groups[i].Unnamed
		}
		answer.Items = append(answer.Items, item)
	}
	switch suspects := r.Existing() - confirmed; {
	case confirmed > 0 && suspects > 0:
		answer.Verdict, answer.Headline = render.Wrong, fmt.Sprintf("%s skipped a webhook, and %d more may have", phrase.Count(confirmed, "object"), suspects)
	case confirmed > 0:
		answer.Verdict, answer.Headline = render.Wrong, phrase.Count(confirmed, "object")+" skipped a webhook"
	case suspects > 0:
		answer.Verdict, answer.Headline = render.Doubtful, phrase.Count(suspects, "object")+" may have skipped a webhook"
	case len(r.Unchecked) > 0:
		answer.Headline = "No object was found, but not everything could be checked"
	case r.skippedCalls > 0:
		answer.Headline = "Calls were skipped, but no affected object was found"
	default:
		answer.Verdict, answer.Headline = render.Fine, "No skipped call was seen"
	}
	return answer
}

func (g *Group) item() render.Item {
	item := render.Item{Verdict: render.Wrong, Steps: []render.Step{{Advice: g.Advice, Command: g.Command}}}
	verb, proof := "skipped", "Confirmed by the audit log"
	if slices.ContainsFunc(g.objects, func(o *Object) bool { return o.Evidence != ByAudit }) {
		item.Verdict, verb, proof = render.Doubtful, "may have skipped", "Created while calls were failing"
	}
	count := len(g.Names) + g.Unnamed
	var subject string
	switch {
	case g.Resource == "pods" && g.Owner != "":
		subject = phrase.Count(count, "pod") + " of " + g.Owner
		if len(g.Names) > 0 {
			item.Details = append(item.Details, phrase.List(g.Names, namesShown))
		}
	case len(g.Names) == 0:
		subject = fmt.Sprintf("%s (%s, name unknown)", phrase.Count(count, "object"), strings.TrimSuffix(g.Resource+" in "+g.Namespace, " in "))
	default:
		subject = strings.TrimSuffix(fmt.Sprintf("%s/%s in %s", g.Resource, g.Names[0], g.Namespace), " in ")
	}
	item.Title = fmt.Sprintf("%s %s %s", subject, verb, phrase.List(g.Webhooks, namesShown))

	first := slices.MinFunc(g.objects, func(a, b *Object) int { return a.At.Compare(b.At) })
	item.Details = append(item.Details, fmt.Sprintf("%s, at %s.", proof, first.At.Format(time.DateTime+" UTC")))
	if i := slices.IndexFunc(g.objects, func(o *Object) bool { return o.Undecided != "" }); i >= 0 {
		item.Details = append(item.Details, fmt.Sprintf("It is undecided whether %s guards it: %s.", g.objects[i].Webhook, g.objects[i].Undecided))
	}
	return item
}
