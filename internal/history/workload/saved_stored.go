package workload

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// StoredPod is a saved pod, which must have passed admission.
type StoredPod struct {
	resource.Key
	Created time.Time
	// Labels are those of a pod of the same template.
	Labels labels.Set
	// RejectedBy are the webhooks whose failure had kept its controller from creating pods, but not since.
	RejectedBy []string
}

// LastRejections returns, by webhook, when the Events last show that its failure kept a controller from creating a pod.
func (s *Saved) LastRejections() map[string]time.Time {
	latest := map[string]time.Time{}
	for _, byWebhook := range s.rejections() {
		for webhook, last := range byWebhook {
			latest[webhook] = evidence.Latest(latest[webhook], last)
		}
	}
	return latest
}

// rejections has, for each workload, when each webhook's failure last kept it from creating a pod.
func (s *Saved) rejections() map[resource.Key]map[string]time.Time {
	all := map[resource.Key]map[string]time.Time{}
	for _, object := range s.others {
		if ev, isEvent := object.(*Event); isEvent && ev.Kind == podRejected && ev.Webhook != "" {
			if all[ev.About] == nil {
				all[ev.About] = map[string]time.Time{}
			}
			if ev.Last.After(all[ev.About][ev.Webhook]) {
				all[ev.About][ev.Webhook] = ev.Last
			}
		}
	}
	return all
}

// StoredPods returns the pods that were saved as objects, the oldest first.
func (s *Saved) StoredPods() []StoredPod {
	rejections := s.rejections()
	var all []StoredPod
	for key, pod := range s.pods {
		podLabels, isObject := s.templateLabels[podTemplate{pod.Workload, pod.Revision}]
		if !isObject {
			continue
		}
		stored := StoredPod{Key: key, Created: pod.Created, Labels: podLabels}
		for webhook, last := range rejections[pod.Workload] {
			if pod.Created.After(last) {
				stored.RejectedBy = append(stored.RejectedBy, webhook)
			}
		}
		all = append(all, stored)
	}
	slices.SortFunc(all, func(a, b StoredPod) int { return cmp.Or(a.Created.Compare(b.Created), a.Compare(b.Key)) })
	return all
}
