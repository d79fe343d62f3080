package render

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/phrase"
)

const (
	// A stretch of minFold in which nothing begins or ends is cut out of a terminal's axis. Otherwise the bootstrap of
	// a week-old cluster would fit in one column.
	minFold  = time.Hour
	maxFolds = 2
	// foldColumns is what a fold takes, and pieceColumns the least that a piece between folds gets.
	foldColumns  = 3
	pieceColumns = 8
)

// axis maps offsets to a terminal's columns. It has one piece, or several with folds between them.
type axis []piece

type piece struct {
	from, to      time.Duration
	first, length int
}

func axisOf(t timeline, columns int) axis {
	times := []time.Duration{t.From, t.To}
	for _, r := range t.Rows {
		for _, m := range r.Marks {
			times = append(times, min(max(m.From, t.From), t.To), min(max(m.To, t.From), t.To))
		}
	}
	slices.Sort(times)
	var folds []piece
	for i := 1; i < len(times); i++ {
		if idle := times[i] - times[i-1]; idle >= minFold && idle >= (t.To-t.From)/10 {
			folds = append(folds, piece{from: times[i-1], to: times[i]})
		}
	}
	slices.SortStableFunc(folds, func(a, b piece) int { return cmp.Compare(b.to-b.from, a.to-a.from) })
	folds = folds[:min(len(folds), maxFolds, max(0, columns/(pieceColumns+foldColumns)-1))]
	slices.SortFunc(folds, func(a, b piece) int { return cmp.Compare(a.from, b.from) })

	a, shown := axis{{from: t.From, to: t.To}}, t.To-t.From
	for _, fold := range folds {
		a[len(a)-1].to = fold.from
		a, shown = append(a, piece{from: fold.to, to: t.To}), shown-(fold.to-fold.from)
	}
	spare, next := columns-len(folds)*foldColumns-len(a)*pieceColumns, 0
	for i, p := range a {
		a[i].first, a[i].length = next, pieceColumns+int(float64(spare)*(float64(p.to-p.from)/float64(max(shown, 1))))
		next += a[i].length + foldColumns
	}
	return a
}

// column is where an offset is drawn. One outside the axis goes to its edge.
func (a axis) column(at time.Duration) int {
	p := a[0]
	for _, later := range a[1:] {
		if at >= later.from {
			p = later
		}
	}
	share := float64(min(max(at, p.from), p.to)-p.from) / float64(max(p.to-p.from, 1))
	return p.first + int(share*float64(p.length-1)+0.5)
}

type tick struct {
	column int
	label  string
}

// ticks are at round offsets, far enough apart for their labels.
func (a axis) ticks() []tick {
	var ticks []tick
	for _, p := range a {
		step := roundStep((p.to - p.from) / time.Duration(max(1, p.length/pieceColumns)))
		first := (p.from + step - 1).Truncate(step)
		if first > p.to || first < p.from || p.length < 2*pieceColumns {
			ticks = append(ticks, tick{p.first, phrase.Duration(p.from)})
			continue
		}
		for i := range (p.to-first)/step + 1 {
			ticks = append(ticks, tick{a.column(first + i*step), phrase.Duration(first + i*step)})
		}
	}
	return ticks
}

func roundStep(atLeast time.Duration) time.Duration {
	const s, m, h = time.Second, time.Minute, time.Hour
	for _, step := range []time.Duration{s, 2 * s, 5 * s, 10 * s, 15 * s, 30 * s, m, 2 * m, 5 * m, 10 * m, 15 * m, 30 * m, h, 2 * h, 6 * h, 12 * h} {
		if step >= atLeast {
			return step
		}
	}
	return atLeast.Truncate(24*h) + 24*h
}
