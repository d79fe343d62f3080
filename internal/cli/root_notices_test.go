package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

func TestRootNotices(t *testing.T) {
	const (
		stuck = "bootreport: Stuck on Deployment/shop/web: it has no replica. Scale it up. Run: kubectl scale deployment/web --replicas=1 --namespace=shop"
		gone  = "bootreport: No longer stuck on Deployment/shop/web."
	)
	// A case has a letter for every five seconds: s if the status has the root, o if it has and says that the root is an
	// hour old, a dot if nothing is stuck, and a question mark if the objects cannot be read.
	for letters, want := range map[string][]string{
		"ssssss":             nil,
		"sssssssss":          {"30s " + stuck},
		"ssss..ssss":         nil,
		"ssss.ss":            {"30s " + stuck},
		"o.o.o":              {"0s " + stuck},
		"o...":               {"0s " + stuck, "10s " + gone},
		"o????":              {"0s " + stuck},
		"o..sssssss":         {"0s " + stuck, "10s " + gone, "45s " + stuck},
		"sssssss??..sss....": {"30s " + stuck, "50s " + gone},
	} {
		var out strings.Builder
		var got []string
		notices, began := rootNotices{out: &out}, time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)
		for i, letter := range letters {
			now := began.Add(time.Duration(i) * 5 * time.Second)
			clusterNow := now.Add(-2 * time.Hour)
			installs := metav1.Condition{Type: v1alpha1.ConditionInstallsHealthy, Status: metav1.ConditionFalse}
			roots := []v1alpha1.Stuck{{Root: "Deployment/shop/web", Cause: v1alpha1.StuckScaledToZero, Detail: "it has no replica", Since: new(metav1.NewMicroTime(clusterNow))}}
			switch letter {
			case 'o':
				roots[0].Since.Time = clusterNow.Add(-time.Hour)
			case '.':
				installs.Status, roots = metav1.ConditionTrue, nil
			case '?':
				installs.Status, roots = metav1.ConditionUnknown, nil
			}
			out.Reset()
			notices.see(&v1alpha1.ClusterBootstrapReportStatus{Conditions: []metav1.Condition{installs}, Stuck: roots}, now, clusterNow)
			if out.Len() > 0 {
				got = append(got, fmt.Sprintf("%s %s", now.Sub(began), strings.TrimSuffix(out.String(), "\n")))
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", letters, diff)
		}
	}
}
