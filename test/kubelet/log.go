package kubelet

import (
	"bytes"
	"crypto/rand"
	"io"
	"sync"
	"time"
)

const (
	// A kubelet looks at a file's size only this often, so a busy log overshoots its limit.
	rotationCheck = 10 * time.Second
	feedInterval  = 10 * time.Millisecond
)

// Log is what a node keeps of one pod's output: the current file of its container, and of the container before.
// It is safe for concurrent use.
type Log struct {
	mu      sync.Mutex
	changed chan struct{} // closed and replaced to wake the streams

	current, previous *container
	restarts          int32
	manifest          int
	partial           []byte
	source            io.Reader
	clock             time.Duration

	maxBytes    int
	sizeChecked time.Time

	fault    Fault
	streams  map[*stream]struct{}
	requests int
}

type container struct {
	id              string
	file            *file
	started, exited time.Time
}

// file only grows. A stream that has it open can finish it after a rotation.
type file struct {
	records []record
	size    int
}

type record struct {
	stamp time.Time
	text  []byte // with its newline
}

// NewLog returns the empty log of a running container. It is rotated when it has outgrown maxBytes; 0 means never.
func NewLog(maxBytes int) *Log {
	return &Log{
		changed:     make(chan struct{}),
		current:     newContainer(),
		maxBytes:    maxBytes,
		sizeChecked: time.Now(),
		streams:     map[*stream]struct{}{},
	}
}

func newContainer() *container {
	return &container{id: "containerd://" + rand.Text(), file: &file{}, started: time.Now()}
}

// Write takes the container's output. Each line is stamped when its newline arrives.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.add(p)
	return len(p), nil
}

// Feed takes the container's output from a file that the process writes to, until stop is called. Unlike a pipe into
// Write, it leaves nothing in transit: a read of the log has every line that was written before the read began.
func (l *Log) Feed(growing io.Reader) (stop func()) {
	l.change(func() { l.source = growing })
	done := make(chan struct{})
	go func() {
		for {
			// All logs of a process look at the same moment, so that it wakes up once for all of them.
			next := time.Now().Truncate(feedInterval).Add(feedInterval)
			select {
			case <-time.After(time.Until(next)):
				l.Sync()
			case <-done:
				return
			}
		}
	}()
	return sync.OnceFunc(func() {
		close(done)
		l.change(func() { l.source = nil })
	})
}

// Sync stamps the lines that are waiting in the file given to Feed.
func (l *Log) Sync() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.drain()
}

// Rotate begins a new file. Streams that are following cross over to it; a fresh read sees nothing older.
func (l *Log) Rotate() {
	l.change(func() { l.current.file = &file{} })
}

// StepClock moves the node's clock, by which further lines are stamped.
func (l *Log) StepClock(by time.Duration) {
	l.change(func() { l.clock += by })
}

// Exit marks the container as exited, which ends the streams that follow it. Its log stays readable.
func (l *Log) Exit() {
	l.change(l.exit)
}

// Restart begins a new container. The one before it becomes the previous container, and any older one is gone.
func (l *Log) Restart() {
	l.change(func() {
		l.exit()
		l.previous, l.current = l.current, newContainer()
		l.restarts++
	})
}

// Replace does what an edit of the pod's manifest does: a new container, restart count 0, and all older logs gone.
func (l *Log) Replace() {
	l.change(func() {
		l.exit()
		l.previous, l.current = nil, newContainer()
		l.restarts = 0
		l.manifest++
	})
}

// Streams is the number of requests being served now.
func (l *Log) Streams() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.streams)
}

// Followed reports whether some stream follows the running container, is alive, and has been sent every line.
func (l *Log) Followed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.drain()
	for s := range l.streams {
		if s.follow && !s.silent && !s.ended && s.file == l.current.file && s.next == len(s.file.records) {
			return true
		}
	}
	return false
}

// Requests is the number of requests so far.
func (l *Log) Requests() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.requests
}

// change applies edit after everything that the container has written so far.
func (l *Log) change(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.drain()
	edit()
	l.wake()
}

func (l *Log) wake() {
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *Log) drain() {
	if l.source == nil {
		return
	}
	if output, _ := io.ReadAll(l.source); len(output) > 0 {
		l.add(output)
	}
}

func (l *Log) add(output []byte) {
	if now := time.Now(); l.maxBytes > 0 && now.Sub(l.sizeChecked) >= rotationCheck {
		l.sizeChecked = now
		if l.current.file.size > l.maxBytes {
			l.current.file = &file{}
		}
	}
	file := l.current.file
	for line := range bytes.Lines(output) {
		l.partial = append(l.partial, line...)
		if line[len(line)-1] == '\n' {
			file.records = append(file.records, record{stamp: time.Now().Add(l.clock).UTC(), text: l.partial})
			file.size += len(l.partial)
			l.partial = nil
		}
	}
	l.wake()
}

func (l *Log) exit() {
	if len(l.partial) > 0 {
		l.add([]byte{'\n'})
	}
	if l.current.exited.IsZero() {
		l.current.exited = time.Now()
	}
}
