package podlogs

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// guardPeriod is how long a stream may be silent before it is checked. A follow can die at a rotation with no error.
	guardPeriod = 5 * time.Second
	// followLag is how long a working follow may take to deliver a line that is in the file.
	followLag = 300 * time.Millisecond
	// optionalDrain bounds the wait for a log on which no condition depends alone.
	optionalDrain = 2 * time.Second
	drainPoll     = 5 * time.Millisecond
)

// guard asks for the last line whenever the stream has been silent, and so finds a follow that has died.
func (s *stream) guard(ctx context.Context) {
	var seen time.Time
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		now := s.progressNow()
		silent := now.stamp.Equal(seen)
		seen = now.stamp
		switch {
		case now.caughtUp.IsZero():
		case !silent:
			s.note(nil)
		default:
			if err := s.drain(ctx); ctx.Err() == nil {
				s.note(err)
			}
		}
	}, guardPeriod)
}

// drain returns once every line that is in the log now has been committed.
func (s *stream) drain(ctx context.Context) error {
	asked, before := time.Now(), s.progressNow()
	last, err := s.lastStamp(ctx)
	if err != nil {
		return err
	}
	// If the file is empty, or ends before the anchor, a later stamp does not show that it has been read.
	inOrder := !last.IsZero() && !last.Before(before.stamp)
	// The last line may be the end of a long one, with a stamp of its own. One catch-up settles that.
	if before.settled != nil && before.settled.tail.Equal(last) && before.settled.anchor.Equal(before.stamp) {
		return nil
	}

	stamp, moved, interrupted := before.stamp, time.Now(), false
	return wait.PollUntilContextCancel(ctx, drainPoll, true, func(context.Context) (bool, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		now := &s.progress
		switch {
		case !now.caughtUp.IsZero() && (now.stamp.Equal(last) || (inOrder && now.stamp.After(last))):
			return true, nil
		case now.caughtUp.After(asked):
			if !last.IsZero() && interrupted {
				now.settled = &settled{tail: last, anchor: now.stamp}
			}
			return true, nil
		case now.failed.After(asked):
			return false, now.err
		case !now.stamp.Equal(stamp):
			stamp, moved = now.stamp, time.Now()
		case time.Since(moved) <= followLag:
		// A file that was just rotated cannot show whether the follow has crossed over. Its first line will. Catching up
		// now would lose the anchor, and so declare a hole at every rotation of a quiet log.
		case last.IsZero() && now.following:
			return true, nil
		case !interrupted:
			now.rewind = now.rewind || (!last.IsZero() && !inOrder)
			s.interrupt(errDoubt)
			interrupted = true
		}
		return false, nil
	})
}

// settled is a last line that a catch-up has shown to be read, although its stamp is not the anchor's.
type settled struct{ tail, anchor time.Time }
