package controller

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

func TestClassify(t *testing.T) {
	type status = v1alpha1.ClusterBootstrapReportStatus
	old := status{
		Conditions:  []metav1.Condition{{Type: "EtcdHealthy", Status: "True"}, {Type: "Ready", Status: "False"}},
		WebhookGaps: []v1alpha1.WebhookGap{{State: v1alpha1.GapOpen}},
	}
	for name, tc := range map[string]struct {
		edit func(*status)
		want change
	}{
		"a count":           {func(s *status) { s.WebhookGaps[0].FailedOpen++ }, detail},
		"a gap's state":     {func(s *status) { s.WebhookGaps[0].State = v1alpha1.GapQuiet }, news},
		"an opening":        {func(s *status) { s.Conditions[1].Status = "True" }, news},
		"the first opening": {func(s *status) { s.FirstReadyAt = new(metav1.NowMicro()) }, opening},
		"no longer certain": {func(s *status) { s.Conditions[0].Status = "Unknown" }, closing},
		"a new generation":  {func(s *status) { s.ObservedGeneration++ }, closing},
	} {
		updated := old.DeepCopy()
		tc.edit(updated)
		if got := classify(&old, updated); got != tc.want {
			t.Errorf("%s: got %d, want %d", name, got, tc.want)
		}
	}
}

func TestEndlessNewsStaysWithinTheBudgetAndStarvesNoReport(t *testing.T) {
	b, reports := newBudget(), make([]pacing, 50)
	start, written := time.Now(), make([]int, len(reports))
	for tick := range uint64(600) {
		now := start.Add(time.Duration(tick) * 100 * time.Millisecond)
		for i := range reports {
			if at, wanted := reports[i].schedule(b, news, tick, smallStatusBytes, now); wanted && !at.After(now) {
				reports[i].wrote(tick, now)
				written[i]++
			}
		}
	}
	total := 0
	for i, n := range written {
		if total += n * smallStatusBytes; n < 3 {
			t.Errorf("report %d was written %d times", i, n)
		}
	}
	if total > 10<<20 {
		t.Errorf("%d bytes were written in a minute", total)
	}
	end := start.Add(time.Minute)
	if at, _ := reports[0].schedule(b, closing, 0, smallStatusBytes, end); at.After(end) {
		t.Errorf("a closing gate waits %v for the budget", at.Sub(end))
	}
	if at, _ := reports[1].schedule(b, opening, 0, smallStatusBytes, end); at.After(end) {
		t.Errorf("a gate's first opening waits %v for the budget", at.Sub(end))
	}
}

func TestAnEchoIsNotWritten(t *testing.T) {
	var p pacing
	now := time.Now()
	if _, wanted := p.schedule(newBudget(), detail, 0, 1, now); !wanted {
		t.Error("a count that a former process did not write is left unwritten")
	}
	p.wrote(7, now)
	if _, wanted := p.schedule(newBudget(), detail, 7, 1, now.Add(time.Hour)); wanted {
		t.Error("a count that only echoes moved is written")
	}
}

func TestCountsAloneAreWrittenLessAndLessOften(t *testing.T) {
	var p pacing
	b, start, writes := newBudget(), time.Now(), map[uint64]int{}
	for second := range uint64(3600) {
		now := start.Add(time.Duration(second) * time.Second)
		if at, wanted := p.schedule(b, detail, second+1, 1000, now); wanted && !at.After(now) {
			p.wrote(second+1, now)
			writes[second/60]++
		}
	}
	if writes[0] < 15 || writes[59] != 1 {
		t.Errorf("%d writes in the first minute and %d in the last", writes[0], writes[59])
	}
}
