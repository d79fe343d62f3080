// Package recovery ends the gaps of a saved log with the pods that were saved beside it. A log shows only the calls that
// failed. But a webhook that fails closed must have answered for each pod that it guards and that was stored.
package recovery

import (
	"context"
	"slices"
	"sort"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
)

// Wants reports whether objects of a kind say which pods a webhook guards.
func Wants(kind string) bool {
	return kind == "MutatingWebhookConfiguration" || kind == "ValidatingWebhookConfiguration" || kind == "Namespace"
}

// Prove gives the ledger a proof for each gap of its past after which a guarded pod was stored. The inventory has the objects
// that it Wants.
func Prove(ctx context.Context, history *ledger.Ledger, past *ledger.History, objects *inventory.Inventory, saved *workload.Saved) {
	if !slices.ContainsFunc(past.Gaps, needsProof) {
		return
	}
	s := search{
		objects: objects, lastRejections: saved.LastRejections(), pods: saved.StoredPods(),
		webhooks: map[string][]*inventory.Webhook{}, savedKinds: map[v1alpha1.WebhookKind]bool{},
	}
	for _, webhook := range objects.Webhooks() {
		s.webhooks[webhook.Name] = append(s.webhooks[webhook.Name], webhook)
		s.savedKinds[webhook.Kind] = s.savedKinds[webhook.Kind] || !webhook.Source.CreationTimestamp.IsZero()
	}
	for _, log := range past.Logs {
		if !log.Etcd {
			s.apiServers++
		}
	}
	s.apiServers = max(s.apiServers, len(past.Audits))
	nextGap := map[evidence.Target]time.Time{}
	for _, gap := range slices.Backward(past.Gaps) {
		if needsProof(gap) {
			registered := s.registered(&gap)
			if at, found := s.firstGuarded(ctx, &gap, registered, nextGap[gap.Target()]); found {
				history.Prove(gap.Type, gap.Webhook, ledger.Proof{At: at, Evidence: s.evidenceFor(registered), Service: gap.Service})
			}
		}
		nextGap[gap.Target()] = gap.First
	}
}

func needsProof(gap ledger.Gap) bool {
	return gap.Type == v1alpha1.GapAdmission && !gap.Ended() && !gap.Last.FailedOpen
}

type search struct {
	objects        *inventory.Inventory
	lastRejections map[string]time.Time
	pods           []workload.StoredPod
	webhooks       map[string][]*inventory.Webhook
	apiServers     int
	// savedKinds are those of which a configuration was saved from the cluster.
	savedKinds map[v1alpha1.WebhookKind]bool
}

// registered returns the saved webhooks that a gap may be of.
func (s *search) registered(gap *ledger.Gap) []*inventory.Webhook {
	return slices.DeleteFunc(slices.Clone(s.webhooks[gap.Webhook]), func(w *inventory.Webhook) bool {
		return !gap.Target().MayBe(&evidence.Webhook{Registration: *w.Registration})
	})
}

// evidenceFor says why a pod got in. To delete a broken webhook is a usual way out, and only saved configurations of both kinds
// can show that. Without them, as in kubectl cluster-info dump, it is taken to have answered. The gap has ended either way.
func (s *search) evidenceFor(registered []*inventory.Webhook) v1alpha1.RecoveryEvidence {
	if len(registered) == 0 && s.savedKinds[v1alpha1.KindMutating] && s.savedKinds[v1alpha1.KindValidating] {
		return ledger.Removal
	}
	return v1alpha1.ProofAdmitted
}

// firstGuarded returns when the first pod that the webhook guards was stored, after a gap and before the next, if there is one.
// With no saved webhook, only a pod counts whose controller the webhook's failure had stopped.
func (s *search) firstGuarded(ctx context.Context, gap *ledger.Gap, registered []*inventory.Webhook, nextGap time.Time) (at time.Time, found bool) {
	// The objects may have been saved after the log, or the log may be in another zone. Then Events show later failures.
	lastFailure := gap.Last.At
	if nextGap.IsZero() {
		lastFailure = evidence.Latest(lastFailure, s.lastRejections[gap.Webhook])
	}
	// A creation time is cut to the second, so one that is later than the last failure is so for sure.
	first := sort.Search(len(s.pods), func(i int) bool { return s.pods[i].Created.After(lastFailure) })
	for _, pod := range s.pods[first:] {
		if !nextGap.IsZero() && pod.Created.After(nextGap) {
			break
		}
		// Nothing says through which apiserver a pod went. A controller keeps to the one at which it had failed.
		wasRejected := slices.Contains(pod.RejectedBy, gap.Webhook)
		if !wasRejected && (s.apiServers > 1 || len(registered) == 0) {
			continue
		}
		// The log does not tell apart webhooks of one name and Service, so all of them must have answered.
		if !slices.ContainsFunc(registered, func(w *inventory.Webhook) bool {
			answer := s.guards(ctx, w, &pod)
			return answer == admissionmatch.No || (answer == admissionmatch.Undecided && !wasRejected)
		}) {
			return pod.Created, true
		}
	}
	return time.Time{}, false
}

// guards says whether a pod could not have been stored without an answer from the webhook.
func (s *search) guards(ctx context.Context, webhook *inventory.Webhook, pod *workload.StoredPod) admissionmatch.Answer {
	registered := webhook.Source.CreationTimestamp
	if webhook.FailsOpen() || registered.After(pod.Created) {
		return admissionmatch.No
	}
	request := admissionmatch.Request{
		Operation: admissionmatch.Create, Resource: corev1.SchemeGroupVersion.WithResource("pods"), Kind: corev1.SchemeGroupVersion.WithKind(resource.KindPod),
		Namespace: pod.Namespace, Name: pod.Name, MetadataOnly: true, NamespaceObject: s.objects.Namespace(pod.Namespace),
	}
	if !webhook.Covers(&request) {
		return admissionmatch.No
	}
	request.Object = &unstructured.Unstructured{}
	request.Object.SetNamespace(pod.Namespace)
	request.Object.SetLabels(pod.Labels)
	answer := webhook.Match(ctx, &request).Answer
	if answer == admissionmatch.Yes && registered.IsZero() {
		return admissionmatch.Undecided // It is a manifest, which may never have been applied.
	}
	return answer
}
