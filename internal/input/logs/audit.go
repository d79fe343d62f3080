package logs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/parse/audit"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

const (
	// maxUnsorted is how many facts of audit logs wait to be put in order of time.
	maxUnsorted = 50_000
	// A failed call is logged between the two times of its event, give or take clockSlack. Where an event has only one
	// time, that may be off by the longest timeout of a webhook.
	clockSlack     = 100 * time.Millisecond
	impreciseSlack = 30 * time.Second
)

// audits is the audit logs of one Read. An event stands alone, so their order does not matter.
type audits struct {
	summaries map[string]*audit.Summary
	// events has the hashes of those that must count once, although two exports overlap.
	events map[uint64]bool
	// firsts has the earliest of each fact that many events repeat, under that fact without its time.
	firsts   map[evidence.Fact]found
	unsorted []found
	facts    []evidence.Fact
}

// decoded is a text as an audit event.
type decoded struct {
	event audit.Event
	err   error
}

func decode(text []byte) *decoded {
	event, err := audit.Parse(text)
	return &decoded{event, err}
}

func isAuditLine(text []byte) bool {
	return bytes.HasPrefix(text, []byte(logfmt.AuditStart))
}

// decodeAll decodes a batch of a plain audit log on all cores, since that is nearly all the work of reading one. It returns
// nil for a batch of anything else, and leaves nil in the place of any other line.
func decodeAll(lines []logfmt.RawLine) []*decoded {
	if len(lines) == 0 || !isAuditLine(lines[0].Text) {
		return nil
	}
	events := make([]*decoded, len(lines))
	var taken atomic.Int64
	work := func() {
		for i := taken.Add(1) - 1; i < int64(len(lines)); i = taken.Add(1) - 1 {
			if text := lines[i].Text; isAuditLine(text) {
				events[i] = decode(text)
			}
		}
	}
	var helpers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	return events
}

func (f *file) auditEvent(from *stream, d *decoded) {
	event, err := &d.event, d.err
	switch {
	case errors.Is(err, audit.ErrNoEvent):
		f.outcome.records = true
		return
	case errors.Is(err, audit.ErrNoTime):
		f.undated.add(f.number)
		return
	case errors.Is(err, audit.ErrFlattened):
		f.flattened.add(f.number)
		return
	case err != nil:
		// CloudWatch cuts an entry that is too large. The annotations come last, so the lost part may show a skipped call.
		f.undecoded.add(f.number)
		return
	}
	a := &f.audits
	origin := evidence.Origin{Name: cmp.Or(cleanName(event.Server), from.auditName, apiServerContainer), Audit: true}
	if a.summaries[origin.Name] == nil {
		a.summaries[origin.Name] = &audit.Summary{}
		f.addOrigin(origin)
	}
	a.summaries[origin.Name].Add(event)
	f.logs++
	f.outcome.logs++
	if f.calendar.anchor.IsZero() {
		f.calendar.anchor = event.Ended
	}

	a.facts = event.AppendFacts(a.facts[:0])
	if slices.ContainsFunc(a.facts, isCounted) && f.repeatsEvent(event) {
		return
	}
	for _, fact := range a.facts {
		f.auditFact(origin, event, fact)
		if call, failed := fact.(evidence.CallFailed); failed && call.Open && f.opts.Skipped != nil {
			f.opts.Skipped(event.Skip(call.Webhook))
		}
	}
}

// plainAuditName is that of a stream, or of a file before or after its rotation, that does not tell apiservers apart.
var plainAuditName = regexp.MustCompile(`^(kube-(apiserver-)?)?audit(-admin|-\d{4}-\d\d-.*)?$`)

func isCounted(fact evidence.Fact) bool {
	switch fact.(type) {
	case evidence.CallFailed, evidence.EtcdWait, evidence.EtcdFailed:
		return true
	}
	return false
}

// repeatsEvent goes by the time too, since a client may choose its own ID.
func (f *file) repeatsEvent(event *audit.Event) bool {
	key := maphash.String(f.seen.seed, event.ID) ^ uint64(event.Ended.UnixMicro())
	if f.audits.events[key] {
		return true
	}
	if len(f.audits.events) < MaxRemembered {
		f.audits.events[key] = true
	}
	return false
}

func (r *reader) auditFact(origin evidence.Origin, event *audit.Event, fact evidence.Fact) {
	switch f := fact.(type) {
	case evidence.CallAnswered:
		r.calls.addAnswer(origin.Name, f)
	case evidence.GroupUsed:
		f.At = evidence.At{}
		r.audits.keepFirst(f, found{origin, fact})
	case evidence.WebhookNamed:
		r.calls.addKind(f.Webhook, mutating)
		f.At = evidence.At{}
		r.audits.keepFirst(f, found{origin, fact})
	case evidence.CallFailed:
		if event.SkippedValidating(f.Webhook) {
			r.calls.addKind(f.Webhook, validating)
		}
		slack := clockSlack
		if event.Imprecise {
			slack = impreciseSlack
		}
		r.calls.addAudited(r.out, unmatchedCall{f, origin.Name, event.Received.Add(-slack).UnixMicro(), event.Ended.Add(slack).UnixMicro()})
	case evidence.Installed:
		if f.Kind == evidence.ItemService {
			r.beside.noteService(f.Name, f.Time())
		}
		r.sortLater(found{origin, fact})
	default:
		r.sortLater(found{origin, fact})
	}
}

func (a *audits) keepFirst(key evidence.Fact, f found) {
	if first, known := a.firsts[key]; (known && f.fact.Time().Before(first.fact.Time())) || (!known && len(a.firsts) < maxUnsorted) {
		a.firsts[key] = f
	}
}

func (r *reader) sortLater(f found) {
	r.audits.unsorted = append(r.audits.unsorted, f)
	if len(r.audits.unsorted) == maxUnsorted {
		r.passSorted()
	}
}

func (r *reader) passSorted() {
	a := &r.audits
	slices.SortStableFunc(a.unsorted, func(a, b found) int { return a.fact.Time().Compare(b.fact.Time()) })
	for _, f := range a.unsorted {
		r.out.add(f.origin, f.fact)
	}
	a.unsorted = a.unsorted[:0]
}

func (r *reader) finishAudits() {
	a := &r.audits
	a.unsorted = slices.AppendSeq(a.unsorted, maps.Values(a.firsts))
	r.passSorted()
	for _, name := range slices.Sorted(maps.Keys(a.summaries)) {
		r.out.add(evidence.Origin{Name: name, Audit: true}, a.summaries[name].Fact())
	}
	r.calls.settle(r.out, func(server string) bool {
		// Before 1.22 a skipped call left no mark, and looks like one that was answered.
		release, err := version.ParseGeneric(a.summaries[server].Fact().Version)
		return err != nil || release.AtLeast(version.MajorMinor(1, 22))
	})
	if r.calls.mayCountTwice {
		r.warnAt("", 0, fmt.Sprintf("there are more than %d failed calls, too many to compare them all; "+
			"those that two logs show may be counted twice", maxUnmatched))
	}
	if r.calls.answerCount > maxAnswers && r.calls.loggedCount > 0 {
		// It hides no failure, and at worst leaves a gap without its end.
		r.warn(input.Damage{Harmless: true, Cause: fmt.Errorf(
			"the audit logs have more than %d answered calls, and the later ones end no gap; export a shorter time", maxAnswers)})
	}
}

// logNames counts, for each audit log, the failures that it shares with each apiserver's log.
type logNames map[string]map[string]int

func (n logNames) vote(audit, log string) {
	if n[audit] == nil {
		n[audit] = map[string]int{}
	}
	n[audit][log]++
}

// of returns the name of the apiserver that wrote an audit log.
func (n logNames) of(audit string) string {
	name, most := audit, 0
	for log, shared := range n[audit] {
		if shared > most || (shared == most && log < name) {
			name, most = log, shared
		}
	}
	return name
}
