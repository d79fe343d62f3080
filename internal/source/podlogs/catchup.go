package podlogs

import (
	"context"
	"errors"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// seeker finds the anchor in a response. sinceTime is cut to whole seconds, so a resumed read begins with lines that
// were read before.
type seeker struct {
	stamp       time.Time
	count, seen int
	done        bool
}

func (s *stream) seek() *seeker {
	return &seeker{stamp: s.batch.Position.Stamp, count: s.batch.Position.Count}
}

// past reports whether a line comes after the anchor. It must be given every line in turn.
func (k *seeker) past(l line) bool {
	if !k.done && k.seen < k.count && l.stamp.Equal(k.stamp) {
		k.seen++
		return false
	}
	k.done = k.found()
	return k.done
}

func (k *seeker) found() bool { return k.seen > 0 }

// catchUp reads all that was logged since the anchor, and declares a hole for what cannot be had.
func (s *stream) catchUp(ctx context.Context, rewind bool) error {
	if since := s.batch.Position.Stamp; !since.IsZero() {
		if rewind {
			since = time.Time{}
		}
		found, err := s.resume(ctx, since)
		if found || err != nil {
			return err
		}
	}

	// The anchor is not in the current file. That is opened before the previous container's, so that a restart in
	// between cannot hide a whole container.
	current, err := s.open(ctx, request{})
	if err != nil {
		return err
	}
	defer current.close()
	first, err := current.peek()
	empty := errors.Is(err, io.EOF)
	if err != nil && !empty {
		return err
	}
	if !empty && !first.stamp.After(s.batch.Position.Stamp) {
		return s.overlap(ctx, current, first.stamp)
	}

	current.stalled.Stop()
	bridged, err := s.readPrevious(ctx, first.stamp)
	if err != nil {
		return err
	}
	s.declareHole(first.stamp, v1alpha1.HoleRotated, bridged)
	if bridged && s.pod.etcd {
		s.withdrawHole() // etcd's start is no fact, so the lines that follow cannot withdraw the hole.
	}
	return s.takeRest(current)
}

// resume reads the current file after the anchor, and reports whether the anchor was in it.
func (s *stream) resume(ctx context.Context, since time.Time) (bool, error) {
	r, err := s.open(ctx, request{since: since})
	if err != nil {
		return false, err
	}
	defer r.close()
	seek := s.seek()
	for {
		l, err := r.next()
		if errors.Is(err, io.EOF) {
			return seek.found(), nil
		} else if err != nil {
			return false, err
		}
		if seek.past(l) {
			s.take(l)
			return true, s.takeRest(r)
		}
		if seek.found() {
			s.reachedAnchor()
		}
	}
}

// readPrevious reads the previous container's lines between the anchor and before, the first line of the current
// file. It reports whether the position is then the end of that container.
func (s *stream) readPrevious(ctx context.Context, before time.Time) (bool, error) {
	// A response that was cut off between two lines looks whole, so it is read until nothing more comes.
	for {
		found, took, err := s.passPrevious(ctx, before)
		if apierrors.IsBadRequest(err) || apierrors.IsNotFound(err) || errors.Is(err, errNotALog) {
			return false, nil // There is none, or its log is gone.
		}
		// A container that was killed can end in the middle of a line, which shows as the same break every time.
		if took == 0 && errors.Is(err, io.ErrUnexpectedEOF) && s.brokeAt.Equal(s.batch.Position.Stamp) {
			return false, nil
		}
		if err != nil {
			s.brokeAt = s.batch.Position.Stamp
			return false, err
		}
		if took == 0 {
			return found, nil
		}
	}
}

func (s *stream) passPrevious(ctx context.Context, before time.Time) (found bool, took int, err error) {
	r, err := s.open(ctx, request{since: s.batch.Position.Stamp, previous: true})
	if err != nil {
		return false, 0, err
	}
	defer r.close()
	for seek := s.seek(); ; {
		l, err := r.next()
		// After one more restart, "previous" is the file that is already open as the current one.
		if errors.Is(err, io.EOF) || (err == nil && !before.IsZero() && !l.stamp.Before(before)) {
			return seek.found(), took, nil
		} else if err != nil {
			return false, took, err
		}
		if took == 0 && !seek.past(l) {
			if seek.found() {
				s.reachedAnchor()
			}
			if !l.stamp.After(seek.stamp) {
				continue
			}
			s.declareHole(l.stamp, v1alpha1.HoleRestarted, false)
		}
		s.take(l)
		took++
	}
}

// overlap reads a file that begins before the anchor although the last request did not find the anchor in it. Either
// that response was cut off, or this is a new container on a clock that went back.
func (s *stream) overlap(ctx context.Context, r *reader, first time.Time) error {
	seek := s.seek()
	for {
		l, err := r.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		past := seek.past(l)
		if past || l.stamp.After(s.batch.Position.Peak) {
			if !past {
				s.stepBack(first)
			}
			s.take(l)
			return s.takeRest(r)
		}
	}
	if seek.found() {
		return nil
	}
	last, err := s.lastStamp(ctx)
	if err != nil {
		return err
	}
	if !last.IsZero() && last.Before(seek.stamp) {
		s.stepBack(first)
		position := &s.batch.Position
		position.Stamp, position.Peak, position.Count = first.Add(-time.Nanosecond), first, 0
	}
	return errDoubt
}

func (s *stream) stepBack(to time.Time) {
	s.clockWentBack(to)
	hole := evidence.Hole{Source: s.pod.name, From: to, To: s.batch.Position.Peak, Reason: v1alpha1.HoleClockStepped}
	s.batch.Holes = append(s.batch.Holes, HoleChange{Hole: hole})
	s.dirty = true
}

// declareHole says that lines after the anchor may be lost, up to the first line of a file. If that file is still
// empty, the hole reaches to now, and is revised when a line comes.
func (s *stream) declareHole(to time.Time, reason v1alpha1.HoleReason, bridged bool) {
	position := &s.batch.Position
	if position.Count == 0 {
		return // Nothing was read before, or the clock went back and that hole is declared.
	}
	if to.IsZero() {
		if s.holeAtAnchor() {
			return
		}
		skew, _ := s.currentSkew()
		to = evidence.Latest(time.Now().UTC().Add(-skew), position.Stamp)
	}
	if !bridged && position.PodUID != s.pod.uid {
		reason = v1alpha1.HolePodGone
	}
	position.Hole = &evidence.Hole{Source: s.pod.name, From: position.Stamp, To: to, Reason: reason}
	position.Bridged = bridged
	s.batch.Holes = append(s.batch.Holes, HoleChange{Hole: *position.Hole})
	s.dirty = true
}

func (s *stream) holeAtAnchor() bool {
	position := &s.batch.Position
	return position.Hole != nil && position.Hole.From.Equal(position.Stamp)
}

// reachedAnchor withdraws a hole that was declared because the anchor seemed to be gone.
func (s *stream) reachedAnchor() {
	if s.holeAtAnchor() && !s.batch.Position.Bridged {
		s.withdrawHole()
	}
}

func (s *stream) withdrawHole() {
	if position := &s.batch.Position; position.Hole != nil {
		s.batch.Holes = append(s.batch.Holes, HoleChange{Hole: *position.Hole, Withdrawn: true})
		position.Hole, position.Bridged, s.dirty = nil, false, true
	}
}
