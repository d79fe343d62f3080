package ledger

import (
	"slices"
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

func TestAWriteShowsThatAMemberIsSpareOnlyWhileItIsDown(t *testing.T) {
	series := func(from, to, step int) (seconds []int) {
		for s := from; s <= to; s += step {
			seconds = append(seconds, s)
		}
		return seconds
	}
	second := func(s int) evidence.At { return evidence.At(time.Date(2026, 1, 2, 3, 0, s, 0, time.UTC)) }
	twoCrashes := slices.Concat(series(0, 20, 1), series(28, 40, 1))
	for name, c := range map[string]struct {
		failures []int
		write    int
		spare    bool
	}{
		"while it stays down":          {series(0, 40, 1), 24, true},
		"between two crashes":          {twoCrashes, 24, false},
		"logged just after the second": {twoCrashes, 29, false},
		"before a pause":               {twoCrashes, 10, true},
		"after a pause":                {twoCrashes, 35, true},
		"in one of many pauses":        {series(0, 160, 8), 125, false},
		"after many pauses":            {slices.Concat(series(0, 160, 8), series(161, 180, 1)), 170, true},
	} {
		l, origin := New(), evidence.Origin{Name: "a"}
		for _, s := range c.failures {
			l.Fold(origin, evidence.EtcdFailed{At: second(s), Cause: v1alpha1.EtcdUnreachable, Member: "etcd.example.com:2379"})
		}
		l.Fold(origin, evidence.ServiceCreated{At: second(c.write), Service: "shop/cart"})
		if episodes := l.History().Episodes; len(episodes) != 1 || episodes[0].Spare != c.spare {
			t.Errorf("%s: got %+v, want one episode with Spare %t", name, episodes, c.spare)
		}
	}
}
