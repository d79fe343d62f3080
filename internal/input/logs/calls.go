package logs

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

// One failed call can be recorded three times, in any of the inputs: a warning, an error that is its twin, and an audit event.
// The warning is passed on at once. The others wait for the end, and count only if they match nothing better.

const (
	// maxAnswers is how many answered calls are remembered, to find the first after each failure. Audit logs come in any
	// order, so all must wait in memory for the end.
	maxAnswers = 500_000
	// maxUnmatched is how many twins, and how many failures in audit logs, may wait in memory.
	maxUnmatched = 50_000
)

// calls is what is known of the calls to webhooks. Its times are Unix microseconds.
type calls struct {
	logged map[loggedKey][]int64
	// loggedCount goes on beyond the MaxRemembered that logged holds.
	loggedCount int
	// warned is true if there has been a warning, and settledEarly if twins or audit events have not waited for the last one.
	warned, settledEarly bool
	// mayCountTwice is true if some failure could not be compared with all the warnings.
	mayCountTwice bool
	names         logNames

	twins, audited []unmatchedCall
	answers        map[answerKey][]int64
	answerCount    int
	kinds          map[string]webhookKinds
}

// webhookKinds are the kinds of webhook that have been seen under one name. cert-manager gives both the same.
type webhookKinds int

const (
	mutating webhookKinds = 1 << iota
	validating
)

func (c *calls) addKind(webhook string, kind webhookKinds) {
	if len(c.kinds) < maxUnmatched {
		c.kinds[webhook] |= kind
	}
}

type loggedKey struct {
	outcomeKey
	server, service string
	source          callSource
}

// callSource is what shows a failure, the best first.
type callSource int

const (
	fromWarning callSource = iota
	fromTwin
	fromAudit
)

type outcomeKey struct {
	webhook string
	open    bool
}

type answerKey struct{ webhook, server string }

// unmatchedCall is a failure whose warning, if there is one, was logged between from and to.
type unmatchedCall struct {
	evidence.CallFailed
	server   string
	from, to int64
}

func (c *calls) addWarning(server string, call *evidence.CallFailed) {
	c.mayCountTwice = c.mayCountTwice || c.settledEarly
	c.remember(loggedKey{outcomeKey{call.Webhook, call.Open}, server, call.Service, fromWarning}, call.Time())
}

func (c *calls) remember(key loggedKey, at time.Time) {
	c.warned = c.warned || key.source == fromWarning
	c.loggedCount++
	if c.loggedCount <= MaxRemembered {
		c.logged[key] = append(c.logged[key], at.UnixMicro())
	}
}

func (c *calls) addTwin(out *relay, server string, call evidence.CallFailed) {
	at := call.Time()
	c.twins = append(c.twins, unmatchedCall{call, server, at.Add(-signal.TwinDelay).UnixMicro(), at.UnixMicro()})
	if len(c.twins) == maxUnmatched {
		c.settleTwins(out)
		c.settledEarly = true
	}
}

func (c *calls) addAudited(out *relay, call unmatchedCall) {
	c.audited = append(c.audited, call)
	if len(c.audited) == maxUnmatched {
		c.settleAudited(out)
		c.settledEarly = true
	}
}

func (c *calls) addAnswer(server string, call evidence.CallAnswered) {
	c.answerCount++
	if c.answerCount <= maxAnswers {
		key := answerKey{call.Webhook, server}
		c.answers[key] = append(c.answers[key], call.Time().UnixMicro())
	}
}

// loggedCall is a failure that has been passed on.
type loggedCall struct {
	at      int64
	key     *loggedKey
	matched bool
}

// byOutcome returns, in order of time, the failures that have been passed on for a source or a better one.
func (c *calls) byOutcome(worst callSource) map[outcomeKey][]loggedCall {
	all := map[outcomeKey][]loggedCall{}
	for key, times := range c.logged {
		if key.source > worst {
			continue
		}
		for _, at := range times {
			all[key.outcomeKey] = append(all[key.outcomeKey], loggedCall{at: at, key: &key})
		}
	}
	for _, list := range all {
		slices.SortFunc(list, func(a, b loggedCall) int {
			return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.key.server, b.key.server), cmp.Compare(a.key.service, b.key.service))
		})
	}
	return all
}

// match pairs each candidate with a logged failure of its own, and returns those that are left. Taking the earliest
// for the candidate that ends first makes the most pairs.
func (c *calls) match(candidates []unmatchedCall, against callSource, paired func(*unmatchedCall, *loggedKey)) []unmatchedCall {
	if len(candidates) == 0 {
		return nil
	}
	slices.SortStableFunc(candidates, func(a, b unmatchedCall) int {
		return cmp.Or(cmp.Compare(a.to, b.to), cmp.Compare(a.from, b.from), cmp.Compare(a.Webhook, b.Webhook), cmp.Compare(a.server, b.server))
	})
	c.mayCountTwice = c.mayCountTwice || (c.warned && c.loggedCount > MaxRemembered)
	logged := c.byOutcome(against)
	return slices.DeleteFunc(candidates, func(candidate unmatchedCall) bool {
		list := logged[outcomeKey{candidate.Webhook, candidate.Open}]
		i, _ := slices.BinarySearchFunc(list, candidate.from, func(call loggedCall, at int64) int { return cmp.Compare(call.at, at) })
		for ; i < len(list) && list[i].at <= candidate.to; i++ {
			if !list[i].matched {
				list[i].matched = true
				paired(&candidate, list[i].key)
				return true
			}
		}
		return false
	})
}

func (c *calls) settleTwins(out *relay) {
	for _, twin := range c.match(c.twins, fromWarning, func(*unmatchedCall, *loggedKey) {}) {
		out.add(evidence.Origin{Name: twin.server}, twin.CallFailed)
		c.remember(loggedKey{outcomeKey{twin.Webhook, true}, twin.server, twin.Service, fromTwin}, twin.Time())
	}
	c.twins = c.twins[:0]
}

func (c *calls) settleAudited(out *relay) {
	unlogged := c.match(c.audited, fromTwin, func(call *unmatchedCall, key *loggedKey) { c.names.vote(call.server, key.server) })
	services := c.services(unlogged)
	for _, call := range unlogged {
		call.Service = cmp.Or(call.Service, services[call.Webhook])
		out.add(evidence.Origin{Name: c.names.of(call.server), Audit: true}, call.CallFailed)
		c.remember(loggedKey{outcomeKey{call.Webhook, call.Open}, call.server, call.Service, fromAudit}, call.Time())
	}
	c.audited = c.audited[:0]
}

// settle passes on the failures that no warning shows, and the answers that follow a failure.
func (c *calls) settle(out *relay, answersCount func(server string) bool) {
	c.settleTwins(out)
	c.settleAudited(out)
	if len(c.answers) == 0 {
		return
	}

	failures := c.byOutcome(fromAudit)
	for _, key := range slices.SortedFunc(maps.Keys(c.answers), func(a, b answerKey) int {
		return cmp.Or(cmp.Compare(a.webhook, b.webhook), cmp.Compare(a.server, b.server))
	}) {
		// An answer says only the name, and may be from the one of the two that works.
		if !answersCount(key.server) || c.kinds[key.webhook] == mutating|validating {
			continue
		}
		for _, at := range firstAfterEach(c.answers[key], slices.Concat(failures[outcomeKey{key.webhook, false}], failures[outcomeKey{key.webhook, true}])) {
			out.add(evidence.Origin{Name: c.names.of(key.server), Audit: true}, evidence.CallAnswered{At: factTime(at), Type: v1alpha1.GapAdmission, Webhook: key.webhook})
		}
	}
}

func firstAfterEach(answers []int64, failures []loggedCall) []int64 {
	slices.Sort(answers)
	var firsts []int64
	for _, failure := range failures {
		if i, _ := slices.BinarySearch(answers, failure.at+1); i < len(answers) {
			firsts = append(firsts, answers[i])
		}
	}
	slices.Sort(firsts)
	return slices.Compact(firsts)
}

// services returns the Service of each webhook that has had only one. An audit event of a skipped call names none.
func (c *calls) services(audited []unmatchedCall) map[string]string {
	services := map[string]string{}
	add := func(webhook, service string) {
		if known, has := services[webhook]; service != "" && has && known != service {
			services[webhook] = ""
		} else if service != "" && !has {
			services[webhook] = service
		}
	}
	for key := range c.logged {
		add(key.webhook, key.service)
	}
	for i := range audited {
		add(audited[i].Webhook, audited[i].Service)
	}
	return services
}
