package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// Hole is a stretch of one log that could not be read.
type Hole struct {
	Source string              `json:"source"`
	From   time.Time           `json:"from"`
	To     time.Time           `json:"to"`
	Reason v1alpha1.HoleReason `json:"reason"`
}

// SetHole declares a hole, or revises the one that begins at the same line.
func (l *Ledger) SetHole(h Hole) {
	l.CloseHole(h)
	l.Holes = insert(l.Holes, h, func(a, b Hole) int {
		return cmp.Or(a.From.Compare(b.From), cmp.Compare(a.Source, b.Source))
	})
	l.revision++
	if len(l.Holes) > maxHoles {
		from, to := middle(l.Holes, maxHoles*3/4, func(h Hole) time.Time { return h.From })
		l.Evicted.Holes += int64(to - from)
		l.Holes = slices.Delete(l.Holes, from, to)
	}
}

// CloseHole withdraws a hole whose lines have turned up.
func (l *Ledger) CloseHole(h Hole) {
	if i := slices.IndexFunc(l.Holes, func(o Hole) bool { return o.Source == h.Source && o.From.Equal(h.From) }); i >= 0 {
		l.Holes = slices.Delete(l.Holes, i, i+1)
		l.revision++
	}
}
