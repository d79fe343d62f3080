package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
)

// SetHole declares a hole, or revises the one that begins at the same line.
func (l *Ledger) SetHole(h evidence.Hole) {
	l.CloseHole(h)
	l.Holes = insert(l.Holes, h, func(a, b evidence.Hole) int {
		return cmp.Or(a.From.Compare(b.From), cmp.Compare(a.Source, b.Source))
	})
	l.revision++
	if len(l.Holes) > maxHoles {
		from, to := middle(l.Holes, maxHoles*3/4, func(h evidence.Hole) time.Time { return h.From })
		l.Evicted.Holes += int64(to - from)
		l.Holes = slices.Delete(l.Holes, from, to)
	}
}

// CloseHole withdraws a hole whose lines have turned up.
func (l *Ledger) CloseHole(h evidence.Hole) {
	if i := slices.IndexFunc(l.Holes, func(o evidence.Hole) bool { return o.Source == h.Source && o.From.Equal(h.From) }); i >= 0 {
		l.Holes = slices.Delete(l.Holes, i, i+1)
		l.revision++
	}
}
