package controller

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

func TestWhichReportsAreAwaited(t *testing.T) {
	armed := func(after time.Duration, edits ...edit) *v1alpha1.ClusterBootstrapReport {
		status := statusWith(edits...)
		status.ArmedAt = new(metav1.NewMicroTime(start.Add(after)))
		return &v1alpha1.ClusterBootstrapReport{Status: *status}
	}
	changed, requested := armed(0, firstReady), armed(0, firstReady)
	changed.Generation++
	requested.Annotations = map[string]string{v1alpha1.RequestedAtAnnotation: "now"}

	for name, tc := range map[string]struct {
		report *v1alpha1.ClusterBootstrapReport
		want   []string
	}{
		"armed last":     {armed(time.Hour), []string{"this", "third", "second"}},
		"armed first":    {armed(0), []string{"third", "second", "first"}},
		"has been Ready": {armed(time.Hour, firstReady), []string{"third", "second", "first"}},
		"not judged yet": {&v1alpha1.ClusterBootstrapReport{}, []string{"this", "third", "second"}},
		"a new spec":     {changed, []string{"this", "third", "second"}},
		"a new request":  {requested, []string{"this", "third", "second"}},
	} {
		cache := reportCache{byName: map[string]*v1alpha1.ClusterBootstrapReport{
			"first": armed(time.Minute), "second": armed(2 * time.Minute), "third": armed(3 * time.Minute), "this": tc.report,
		}}
		if got := cache.awaited(); !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
