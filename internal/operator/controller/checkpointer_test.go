package controller

import (
	"slices"
	"testing"
	"time"
)

func TestOnlyAnUnbrokenSeriesOfRefusalsIsLasting(t *testing.T) {
	forbidden := func(seconds int) []bool { return slices.Repeat([]bool{true}, seconds) }
	down := func(seconds int) []bool { return make([]bool, seconds) }
	for name, tc := range map[string]struct {
		eachSecond []bool
		want       bool
	}{
		"a long outage":               {down(100), false},
		"a refusal after an outage":   {slices.Concat(down(100), forbidden(1)), false},
		"refusals around an outage":   {slices.Concat(forbidden(15), down(10), forbidden(15)), false},
		"refusals for less than 20 s": {forbidden(20), false},
		"refusals for 20 s":           {slices.Concat(down(5), forbidden(21)), true},
	} {
		var r refusals
		now := start
		for _, refused := range tc.eachSecond {
			now = now.Add(time.Second)
			r.note(refused, now)
		}
		if got := r.lasting(now); got != tc.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
