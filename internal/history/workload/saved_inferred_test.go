package workload

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

func savedPodIn(namespace string) asSaved {
	p := pod("a", 0, running(1), ready(5))
	p.Namespace = namespace
	return asSaved{schema.GroupKind{Kind: resource.KindPod}, p}
}

// savedEvent is about an object of the namespace bank.
func savedEvent(kind, name, reason, message string) asSaved {
	return asSaved{schema.GroupKind{Kind: "Event"}, &corev1.Event{
		InvolvedObject: corev1.ObjectReference{Kind: kind, Namespace: "bank", Name: name},
		Type:           corev1.EventTypeWarning, Reason: reason, Message: message, FirstTimestamp: stamp(10), LastTimestamp: stamp(60),
	}}
}

// outsideShop adds the objects, and returns the workloads of bank and all resources.
func outsideShop(t *testing.T, s *Saved, objects ...asSaved) string {
	t.Helper()
	for _, object := range objects {
		if _, err := s.Add(object); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	snapshot := s.Snapshot()
	for _, w := range In("bank", snapshot.Workloads) {
		got = append(got, fmt.Sprint(w.Name, " ", w.Now.State, " ", w.Now.Cause))
	}
	if s.DoubtfulNamespace != "" {
		got = append(got, s.DoubtfulNamespace+" is in doubt")
	}
	for key := range snapshot.Resources {
		got = append(got, key.String())
	}
	return strings.Join(got, ", ")
}

func TestEventsOfANamespaceThatWasNotSaved(t *testing.T) {
	shop, owner := savedPodIn("shop"), asSaved{schema.GroupKind{Group: "apps", Kind: resource.KindDeployment}, deployment(5)}
	fails := savedEvent("Pod", "db-0", "FailedMount", noSecret)
	for name, c := range map[string]struct {
		objects []asSaved
		want    string
	}{
		"a pod fails":          {[]asSaved{shop, owner, fails}, "db Blocked MissingObject"},
		"beside pods alone":    {[]asSaved{shop, fails}, "db Blocked MissingObject"},
		"beside owners alone":  {[]asSaved{owner, fails}, "db Blocked MissingObject"},
		"beside two others":    {[]asSaved{shop, savedPodIn("mail"), fails}, "db Blocked MissingObject"},
		"beside kube-system":   {[]asSaved{savedPodIn("kube-system"), fails}, "bank is in doubt"},
		"pods are rejected":    {[]asSaved{shop, owner, savedEvent("DaemonSet", "d", "FailedCreate", "exceeded quota")}, "d Blocked Rejected"},
		"a Job has failed":     {[]asSaved{shop, owner, savedEvent("Job", "j", "BackoffLimitExceeded", "")}, "j Blocked Job"},
		"a release has failed": {[]asSaved{shop, owner, savedEvent("HelmRelease", "r", "InstallFailed", "Helm install failed")}, "HelmRelease/bank/r"},

		"a Job beside kube-system":    {[]asSaved{savedPodIn("kube-system"), savedEvent("Job", "j", "BackoffLimitExceeded", "")}, "bank is in doubt"},
		"no failure beside it":        {[]asSaved{savedPodIn("kube-system"), savedEvent("Pod", "db-0", "Started", "")}, ""},
		"a pod has started":           {[]asSaved{shop, owner, savedEvent("Pod", "db-0", "Started", "")}, ""},
		"its namespace was saved":     {[]asSaved{savedPodIn("bank"), fails}, "web Ready "},
		"the whole cluster was saved": {[]asSaved{shop, savedPodIn("kube-system"), fails}, ""},
		"all of OpenShift was saved":  {[]asSaved{shop, savedPodIn("openshift-dns"), fails}, ""},
	} {
		for range 2 {
			if got := outsideShop(t, NewSaved(), c.objects...); got != c.want {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
			slices.Reverse(c.objects)
		}
	}
}

func TestAKubeletsLogOfANamespaceThatWasNotSaved(t *testing.T) {
	s := NewSaved()
	s.AddKubeletLog(&evidence.KubeletLog{End: at(60), Zoned: true, Failures: []evidence.PodFailure{{
		Pod: evidence.PodName{Namespace: "bank", Name: "db-0"}, Container: "db", Reason: "ErrImagePull", First: at(10), Last: at(55), GoesOn: true,
	}}})
	if got, want := outsideShop(t, s, savedPodIn("shop")), "db Blocked ImageUnavailable"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
