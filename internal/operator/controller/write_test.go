package controller

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

func TestAGateWithoutItsListsIsStillKnownForAGate(t *testing.T) {
	for reason, want := range map[v1alpha1.BlindSpotReason]int{v1alpha1.BlindOnlyJudgedListed: 1, v1alpha1.BlindHistoryFull: 0} {
		short := withoutLists(reportStatus{Coverage: v1alpha1.Coverage{BlindSpots: []v1alpha1.BlindSpot{{Reason: reason}}}})
		if got := short.Coverage.BlindSpots; len(got) != want || short.Coverage.ListsOnlyJudged() != (want == 1) {
			t.Errorf("%s: got %v", reason, got)
		}
	}
}

func TestAStatusWithoutItsListsKeepsItsArming(t *testing.T) {
	now := new(metav1.NowMicro())
	want := reportStatus{ObservedGeneration: 2, LastHandledRequest: "again", ArmedAt: now, FirstReadyAt: now, StallEndedAt: now, LatchedOn: "0badcafe"}
	if diff := cmp.Diff(want, withoutLists(want)); diff != "" {
		t.Error(diff)
	}
}
