package podlogs

import (
	"context"
	"errors"
	"hash/maphash"
	"io"
	"slices"
	"sync"
	"time"

	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/kube/grace"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

// stream reads one container's log. It alternates between catching up, with requests that end and whose order can be
// trusted, and following, which it gives up at the first doubt.
type stream struct {
	client typedcorev1.PodInterface
	pod    pod
	sink   Sink
	stop   func()

	// Only the reading goroutine uses these.
	batch  Batch
	parser *signal.Parser
	// first is the stamp of the batch's first line.
	first time.Time
	// atAnchor holds hashes of the lines that have the anchor's stamp.
	atAnchor []uint64
	seed     maphash.Seed
	skew     Skew
	// drift is how far the times in the lines are behind their stamps, on which skew is measured.
	drift time.Duration
	dirty bool
	// brokeAt is the anchor at which the previous container's log last broke off.
	brokeAt time.Time

	mu       sync.Mutex
	progress progress
	// interrupt ends the follow in progress.
	interrupt context.CancelCauseFunc
}

// progress is what other goroutines may know of a stream.
type progress struct {
	// stamp is the committed anchor's.
	stamp   time.Time
	settled *settled
	health  grace.Tracker
	// following is true while a follow that has found the anchor is open.
	following bool
	// caughtUp is when the last complete catch-up began.
	caughtUp time.Time
	// failed is when the last attempt that failed began, and err is why.
	failed time.Time
	err    error
	// rewind asks the next catch-up to read from the beginning of the file, because sinceTime would hide lines from
	// after a clock went back.
	rewind bool
}

// errDoubt ends a follow that may have skipped or repeated lines.
var errDoubt = errors.New("the stream must catch up again")

func startStream(ctx context.Context, client typedcorev1.PodInterface, p pod, position Position, sink Sink) *stream {
	position.Origin = evidence.Origin{Name: p.name, Etcd: p.etcd}
	s := &stream{
		client: client, pod: p, sink: sink, seed: maphash.MakeSeed(),
		batch:     Batch{Key: p.key(), Position: position},
		progress:  progress{stamp: position.Stamp, rewind: true},
		interrupt: func(error) {},
	}
	s.parser = signal.NewParser(position.Origin, position.Parser, s.found)

	ctx, cancel := context.WithCancel(ctx)
	var done sync.WaitGroup
	done.Go(func() { s.run(ctx) })
	done.Go(func() { s.guard(ctx) })
	s.stop = func() {
		cancel()
		done.Wait()
	}
	return s
}

const (
	// The pause between two attempts doubles from minPause to maxPause while no line comes.
	minPause = 50 * time.Millisecond
	maxPause = 2 * time.Second
	// maxLag is how late a followed line may arrive.
	maxLag = 5 * time.Second
)

func (s *stream) run(ctx context.Context) {
	for pause := minPause; ctx.Err() == nil; pause = min(2*pause, maxPause) {
		began, stamp := time.Now(), s.batch.Position.Stamp
		followCtx, interrupt := context.WithCancelCause(ctx)
		s.mu.Lock()
		s.interrupt = interrupt
		rewind := s.progress.rewind
		s.mu.Unlock()

		err := s.catchUp(ctx, rewind)
		s.commit()
		s.finish(began, err)
		if err == nil {
			// However a follow ends, the next catch-up says whether the log can be read.
			_ = s.follow(followCtx)
			s.commit()
		}
		if !s.batch.Position.Stamp.Equal(stamp) {
			pause = minPause
		}
		select {
		case <-followCtx.Done():
			time.Sleep(minPause)
		case <-time.After(pause):
		}
		interrupt(nil)
	}
}

// finish records the result of a catch-up.
func (s *stream) finish(began time.Time, err error) {
	s.mu.Lock()
	if err == nil {
		s.progress.caughtUp, s.progress.rewind = began, false
	} else {
		s.progress.failed, s.progress.err = began, err
	}
	s.mu.Unlock()
	s.note(err)
}

func (s *stream) note(err error) {
	s.mu.Lock()
	changed := s.progress.health.Note(err, time.Now())
	s.mu.Unlock()
	if changed {
		s.sink.Changed()
	}
}

func (s *stream) progressNow() progress {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.progress
}

func (s *stream) health() evidence.Health { return new(s.progressNow().health).Health() }

func (s *stream) follow(ctx context.Context) error {
	r, err := s.open(ctx, request{since: s.batch.Position.Stamp, follow: true})
	if err != nil {
		return err
	}
	defer r.close()
	defer s.setFollowing(false)
	seek, peak := s.seek(), s.batch.Position.Peak
	for {
		l, err := r.next()
		if err != nil {
			return err
		}
		if !seek.past(l) {
			if l.stamp.After(peak) {
				return errDoubt // The anchor is gone: a rotation or a restart came between the two requests.
			}
			s.setFollowing(seek.found())
			continue
		}
		// A kubelet can send a range again at a rotation, and a node's clock can go back. The file tells which it was.
		if anchor := s.batch.Position.Stamp; l.stamp.Before(anchor) {
			s.mu.Lock()
			s.progress.rewind = true
			s.mu.Unlock()
			return errDoubt
		} else if l.stamp.Equal(anchor) && (len(s.atAnchor) < s.batch.Position.Count || slices.Contains(s.atAnchor, s.hash(l))) {
			return errDoubt
		}
		// A kubelet skips whole files for a reader that was paused, and says nothing.
		now := instantOf(time.Now())
		if skew, _ := s.currentSkew(); now.wall.Sub(l.stamp)-skew > maxLag {
			s.skew.restart(l.stamp, now)
			return errDoubt
		}
		s.skew.observe(l.stamp, now)
		s.take(l)
	}
}

func (s *stream) setFollowing(following bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.progress.following = following
}

func (s *stream) hash(l line) uint64 { return maphash.Bytes(s.seed, l.text) }

// take reads a line that has not been read before.
func (s *stream) take(l line) {
	if l.stamp.Before(s.batch.Position.Stamp) {
		s.clockWentBack(l.stamp)
	}
	position := &s.batch.Position
	if !l.stamp.Equal(position.Stamp) {
		position.Stamp, position.Count, s.atAnchor = l.stamp, 0, s.atAnchor[:0]
	}
	position.Count++
	position.PodUID = s.pod.uid
	position.Peak = evidence.Latest(position.Peak, l.stamp)
	s.batch.Lines++
	if s.batch.Lines == 1 {
		s.first = l.stamp
	}
	s.atAnchor, s.dirty = append(s.atAnchor, s.hash(l)), true
	s.parser.Line(l.stamp, l.text)
}

// takeRest reads to the end of a response.
func (s *stream) takeRest(r *reader) error {
	for {
		l, err := r.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		s.take(l)
	}
}

func (s *stream) found(fact evidence.Fact) {
	s.batch.Facts = append(s.batch.Facts, fact)
	s.noteDrift(fact.Time())
	// A process start shows that the new container's log is whole.
	if _, started := fact.(evidence.Started); started && s.batch.Position.Bridged &&
		s.batch.Position.Stamp.Sub(s.batch.Position.Hole.To) < evidence.StartupLead {
		s.withdrawHole()
	}
}

func (s *stream) commit() {
	if !s.dirty {
		return
	}
	position := &s.batch.Position
	if s.batch.Lines > 0 {
		read := evidence.Read{At: evidence.At(position.Stamp.Truncate(time.Microsecond)), From: s.first.Truncate(time.Microsecond)}
		s.batch.Facts = append(s.batch.Facts, read)
	}
	position.Parser = s.parser.State()
	now := instantOf(time.Now())
	if s.batch.Lines > 0 {
		s.skew.tighten(position.Stamp, now)
	}
	s.batch.Skew, s.batch.SkewMeasured = s.currentSkew()
	s.batch.Skew = min(s.batch.Skew, now.wall.Sub(position.Stamp)) // No line was logged in our future.
	s.batch.Skew += s.drift
	s.sink.Commit(s.batch)
	s.batch, s.dirty = Batch{Key: s.batch.Key, Position: *position}, false

	s.mu.Lock()
	s.progress.stamp = position.Stamp
	s.mu.Unlock()
}
