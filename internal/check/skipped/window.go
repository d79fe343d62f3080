package skipped

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
)

// Window is a time in which requests skipped a webhook.
type Window struct {
	webhook string
	// registered are the webhooks that it may be. There are none if its configuration is not known.
	registered []*inventory.Webhook
	// from and to bound the failed calls, and earliest and latest the creation of the objects.
	from, to, earliest, latest time.Time
	// calls is 0 if they were not counted.
	calls int64
	// slow is true if a call may have taken until its timeout.
	slow bool
}

// Windows are all of them.
type Windows []Window

const (
	// maxCreationDelay is the most that passes between a quick failure and the creation of its object.
	maxCreationDelay = time.Second
	requestDeadline  = admissionmatch.RequestDeadline
)

// never is the end of a downtime that lasts. The present would not do, since the cluster's clock may be ahead of ours.
var never = time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC)

// quickCauses are the failures that need no waiting.
var quickCauses = []v1alpha1.WebhookReason{
	v1alpha1.CauseConnectionRefused, v1alpha1.CauseNoEndpoints, v1alpha1.CauseServiceNotFound,
	v1alpha1.CauseUntrustedCertificate, v1alpha1.CauseInvalidCertificate,
}

// Windows returns the times in which requests skipped a webhook. All are on the apiserver's clock, as creation times are.
func (e *Evidence) Windows() (windows Windows) {
	webhooks := e.Inventory.Webhooks()
	for _, gap := range e.Status.WebhookGaps {
		if gap.Type == v1alpha1.GapAdmission && gap.FailedOpen > 0 {
			windows = append(windows, Window{
				webhook: gap.Webhook, registered: named(webhooks, gap.Webhook), from: gap.FirstFailure.Time, to: gap.LastFailure.Time, calls: gap.FailedOpen,
				slow: gap.Approximate || slices.ContainsFunc(gap.Causes, func(c v1alpha1.CauseCount) bool { return !slices.Contains(quickCauses, c.Reason) }),
			})
		}
	}
	// Where no log counts the calls, the operator still knows when one would have failed.
	statuses := append([]*v1alpha1.ClusterBootstrapReportStatus{e.Status}, e.otherReports...)
	for _, status := range statuses {
		for _, down := range status.WebhookDowntime {
			w := Window{webhook: down.Webhook, registered: named(webhooks, down.Webhook), from: down.From.Time, to: never, slow: true}
			if down.To != nil {
				w.to = down.To.Time
			}
			logged := slices.ContainsFunc(statuses, func(s *v1alpha1.ClusterBootstrapReportStatus) bool { return s.Coverage.ShowsCalls(w.from, w.to) })
			if !logged && len(w.registered) > 0 && w.registered[0].FailsOpen() {
				windows = append(windows, w)
			}
		}
	}
	for i := range windows {
		windows[i].boundCreation(windows)
	}
	return windows
}

// named returns the webhooks of a name that fail open, or all of that name if the policy has changed since.
func named(webhooks []*inventory.Webhook, name string) []*inventory.Webhook {
	all := slices.DeleteFunc(slices.Clone(webhooks), func(w *inventory.Webhook) bool { return w.Name != name })
	if open := slices.DeleteFunc(slices.Clone(all), func(w *inventory.Webhook) bool { return !w.FailsOpen() }); len(open) > 0 {
		return open
	}
	return all
}

// boundCreation goes by the order in a request: the mutating webhooks in turn, then the creation time, and then the
// validating webhooks.
func (w *Window) boundCreation(all Windows) {
	var before, after time.Duration
	for _, webhook := range w.registered {
		if webhook.Mutates() {
			after = min(all.hangingAt(w), requestDeadline)
		} else if w.slow {
			before = max(before, webhook.Timeout)
		}
	}
	w.earliest, w.latest = w.from.Add(-maxCreationDelay-before), w.to.Add(maxCreationDelay+after)
}

// hangingAt adds up the timeouts of the other mutating webhooks that a window's last request may have waited for.
func (all Windows) hangingAt(w *Window) (sum time.Duration) {
	for _, other := range all {
		if other.slow && other.webhook != w.webhook && other.to.After(w.to) && other.from.Before(w.to.Add(requestDeadline)) &&
			len(other.registered) > 0 && other.registered[0].Mutates() {
			sum += other.registered[0].Timeout
		}
	}
	return sum
}

// createdBetween allows for a creation time being cut to whole seconds.
func createdBetween(created, earliest, latest time.Time) bool {
	return created.Add(time.Second).After(earliest) && !created.After(latest)
}

// WantsCreatedAt implements inventory.Selection.
func (all Windows) WantsCreatedAt(created time.Time) bool {
	return slices.ContainsFunc(all, func(w Window) bool { return createdBetween(created, w.earliest, w.latest) })
}

// WantsResource implements inventory.Selection.
func (all Windows) WantsResource(resource schema.GroupVersionResource, namespaced bool) bool {
	return !isEvent(resource) && slices.ContainsFunc(all, func(w Window) bool {
		return slices.ContainsFunc(w.registered, func(webhook *inventory.Webhook) bool {
			return guards(webhook, admissionmatch.Create, resource, namespaced)
		})
	})
}

// isEvent is for leaving out Events, which expire by themselves.
func isEvent(resource schema.GroupVersionResource) bool {
	return resource.Resource == "events" && (resource.Group == "" || resource.Group == "events.k8s.io")
}

// guards reports whether a webhook's rules have an operation on a resource.
func guards(webhook *inventory.Webhook, operation admissionmatch.Operation, resource schema.GroupVersionResource, namespaced bool) bool {
	request := admissionmatch.Request{Operation: operation, Resource: resource, Equivalents: webhook.Equivalents(resource)}
	if namespaced {
		request.Namespace = "any"
	}
	return webhook.HasRuleFor(&request)
}
