package criticalpath

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// minSegment is the resolution of an object's timestamp, so what is shorter gets no segment of its own.
const minSegment = time.Second

// Cover returns a path that runs exactly from one time to another. It cuts off what lies outside, and what the segments leave
// open at either end is Idle.
func Cover(segments []Segment, from, to time.Time) []Segment {
	idle := func(from, to time.Time, detail string) Segment {
		return Segment{From: from, To: to, Wait: workload.Wait{Cause: v1alpha1.WaitIdle, Detail: detail}}
	}
	var inside []Segment
	for _, s := range segments {
		if s.From, s.To = evidence.Latest(s.From, from), evidence.Earliest(s.To, to); s.To.After(s.From) {
			inside = append(inside, s)
		}
	}
	if len(inside) == 0 {
		return []Segment{idle(from, to, "no rollout was seen")}
	}
	if last := &inside[len(inside)-1]; last.Ongoing || to.Sub(last.To) < minSegment {
		last.To = to
	} else {
		inside = append(inside, idle(last.To, to, "after the last rollout"))
	}
	if inside[0].From.Sub(from) < minSegment {
		inside[0].From = from
		return inside
	}
	return slices.Insert(inside, 0, idle(from, inside[0].From, "before the first rollout"))
}

// NameSteps says what the installer was doing in each segment. Idle time is split where the step changes. Any other segment
// stays whole, and gets the step that covers most of it. The steps are oldest first, and do not overlap.
func NameSteps(segments []Segment, steps []evidence.Step) []Segment {
	if len(steps) == 0 {
		return segments
	}
	var named []Segment
	for _, s := range segments {
		parts := stepsWithin(steps, s.From, s.To)
		s.Step, _ = evidence.MainStep(parts)
		if s.Cause == v1alpha1.WaitIdle {
			named = append(named, split(s, joinBriefSteps(parts))...)
		} else {
			named = append(named, s)
		}
	}
	return named
}

// stepsWithin covers a stretch without a hole: the time between two steps is a step with no name.
func stepsWithin(steps []evidence.Step, from, to time.Time) (parts []evidence.Step) {
	first, _ := slices.BinarySearchFunc(steps, from, func(s evidence.Step, t time.Time) int { return s.To.Compare(t) })
	extend := func(name string, end time.Time) {
		if end = evidence.Earliest(end, to); end.After(from) {
			parts, from = append(parts, evidence.Step{Name: name, From: from, To: end}), end
		}
	}
	for _, step := range steps[first:] {
		if !step.From.Before(to) {
			break
		}
		extend("", step.From)
		extend(step.Name, step.To)
	}
	extend("", to)
	return parts
}

func isBrief(s evidence.Step) bool { return s.To.Sub(s.From) < minSegment }

// joinBriefSteps makes one part of each series of brief ones, so that many short steps do not count for a long one beside them. That part
// has a name only if one step took half of it.
func joinBriefSteps(parts []evidence.Step) (joined []evidence.Step) {
	for len(parts) > 0 {
		n := 1
		for isBrief(parts[0]) && n < len(parts) && isBrief(parts[n]) {
			n++
		}
		part := evidence.Step{From: parts[0].From, To: parts[n-1].To}
		if name, length := evidence.MainStep(parts[:n]); 2*length >= part.To.Sub(part.From) {
			part.Name = name
		}
		joined, parts = append(joined, part), parts[n:]
	}
	return joined
}

// split gives a brief part to the piece before it, or at the beginning to the first piece.
func split(whole Segment, parts []evidence.Step) []Segment {
	var pieces []Segment
	for _, part := range parts {
		last := len(pieces) - 1
		if isBrief(part) || (last >= 0 && pieces[last].Step == part.Name) {
			continue
		}
		piece := whole
		piece.Step = part.Name
		if last >= 0 {
			piece.From, pieces[last].To, pieces[last].Ongoing = part.From, part.From, false
		}
		pieces = append(pieces, piece)
	}
	if len(pieces) == 0 {
		return []Segment{whole}
	}
	return pieces
}
