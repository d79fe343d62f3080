package audit

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

// The keys of annotations. Those of webhooks go on with the call's place in the request.
const (
	failedOpenPrefix = "failed-open."
	mutatingCall     = "mutation.webhook.admission.k8s.io/"
	validatingCall   = "validating.webhook.admission.k8s.io/"
)

// AppendFacts appends what the event shows. A call is dated to when it had failed for certain, or had not yet been
// answered, so that a proof never seems to follow a failure that it may have preceded.
func (e *Event) AppendFacts(facts []evidence.Fact) []evidence.Fact {
	if !e.complete {
		return facts
	}
	facts = e.appendCalls(facts)
	if !e.succeeded() {
		switch fact := signal.InStatus(e.Ended, e.status.Code, e.status.Message).(type) {
		case nil:
		case evidence.CallAnswered:
			fact.At = evidence.At(e.Received)
			facts = append(facts, fact)
		case evidence.EtcdFailed:
			// The kubelet passes on the gRPC errors of its container runtime.
			if !slices.Contains([]string{"log", "exec", "attach", "portforward", "proxy"}, e.object.Subresource) {
				facts = append(facts, fact)
			}
		default:
			facts = append(facts, fact)
		}
	}
	if wait, slow := e.etcdWait(); slow {
		facts = append(facts, wait)
	}
	if !e.succeeded() || !e.writes() || e.dryRun || e.byAPIServer() {
		return facts
	}
	if group := e.object.APIGroup; signal.ValidName(group) && !evidence.BuiltIn(group) && signal.ValidName(e.object.Resource) {
		facts = append(facts, evidence.GroupUsed{At: evidence.At(e.Ended), Group: group, Resource: e.object.Resource})
	}
	return e.appendInstall(facts)
}

func (e *Event) appendCalls(facts []evidence.Fact) []evidence.Fact {
	var keys []string
	for key := range maps.Keys(e.annotations) {
		if call := strings.TrimPrefix(key, failedOpenPrefix); strings.HasPrefix(call, mutatingCall) || strings.HasPrefix(call, validatingCall) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	for _, key := range keys {
		value := e.annotations[key]
		if strings.HasPrefix(key, failedOpenPrefix) {
			if signal.ValidName(value) {
				facts = append(facts, evidence.CallFailed{
					At: evidence.At(e.Ended), Type: v1alpha1.GapAdmission, Webhook: value, Cause: v1alpha1.CauseNotRecorded, Open: true,
				})
			}
			continue
		}
		var call struct{ Configuration, Webhook string }
		if json.Unmarshal([]byte(value), &call, lenient) != nil || !signal.ValidName(call.Webhook) || !signal.ValidName(call.Configuration) {
			continue
		}
		facts = append(facts, evidence.WebhookNamed{At: evidence.At(e.Ended), Webhook: call.Webhook, Configuration: call.Configuration})
		// The key is there even if the call failed.
		if _, skipped := e.annotations[failedOpenPrefix+key]; !skipped && e.succeeded() {
			facts = append(facts, evidence.CallAnswered{At: evidence.At(e.Received), Type: v1alpha1.GapAdmission, Webhook: call.Webhook})
		}
	}
	return facts
}

// SkippedValidating reports whether the request skipped a validating webhook of that name.
func (e *Event) SkippedValidating(webhook string) bool {
	for key, name := range e.annotations {
		if name == webhook && strings.HasPrefix(key, failedOpenPrefix+validatingCall) {
			return true
		}
	}
	return false
}
