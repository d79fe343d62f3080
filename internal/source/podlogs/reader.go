package podlogs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// maxLine is where a line is cut. All that a fact needs stands near its beginning.
	maxLine = 128 << 10
	// readTimeout ends a read that should finish but has stopped moving.
	readTimeout = 10 * time.Second
)

var (
	// errNotALog is how a kubelet says that a container's log is gone: in plain text, with HTTP 200.
	errNotALog = errors.New("the kubelet answered with an error text in place of the log")
	errStalled = errors.New("the kubelet stopped answering")
)

// line is valid until the next one is read.
type line struct {
	stamp time.Time
	text  []byte
}

// request is one call of pods/log.
type request struct {
	since            time.Time
	follow, previous bool
	lastLine         bool
}

// reader gives the whole lines of one response.
type reader struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	body   io.ReadCloser
	lines  *bufio.Reader
	// stalled is nil for a follow, which may be silent for as long as the container is.
	stalled *time.Timer
	// waiting is called before each read from the network.
	waiting func()
	long    []byte
	peeked  *line
}

func (s *stream) open(ctx context.Context, req request) (*reader, error) {
	opts := &corev1.PodLogOptions{Container: s.pod.container, Timestamps: true, Follow: req.follow, Previous: req.previous}
	if !req.since.IsZero() {
		opts.SinceTime = new(metav1.NewTime(req.since))
	}
	r, size := &reader{waiting: s.commit}, maxLine
	if req.lastLine {
		opts.TailLines, size = new(int64(1)), 4096
		r.waiting = func() {} // Other goroutines ask for it too, and only the reading one may commit.
	}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	if !req.follow {
		r.stalled = time.AfterFunc(readTimeout, func() { r.cancel(errStalled) })
	}
	var err error
	r.body, err = s.client.GetLogs(s.pod.name, opts).Stream(r.ctx)
	if err != nil {
		err = r.explain(err)
		r.close()
		return nil, err
	}
	r.lines = bufio.NewReaderSize(r, size)
	return r, nil
}

func (r *reader) Read(p []byte) (int, error) {
	r.waiting()
	if r.stalled != nil {
		r.stalled.Reset(readTimeout)
	}
	return r.body.Read(p)
}

func (r *reader) close() {
	r.cancel(nil)
	if r.stalled != nil {
		r.stalled.Stop()
	}
	if r.body != nil {
		_ = r.body.Close()
	}
}

func (r *reader) explain(err error) error {
	if cause := context.Cause(r.ctx); cause != nil {
		return cause
	}
	return err
}

func (r *reader) peek() (line, error) {
	l, err := r.next()
	if err == nil {
		r.peeked = &l
	}
	return l, err
}

// next returns io.EOF at a clean end. It never returns the part of a line at which a stream broke: the whole line
// comes with the next request.
func (r *reader) next() (line, error) {
	if l := r.peeked; l != nil {
		r.peeked = nil
		return *l, nil
	}
	raw, err := r.lines.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		r.long = append(r.long[:0], raw...)
		for raw = r.long; errors.Is(err, bufio.ErrBufferFull); {
			_, err = r.lines.ReadSlice('\n')
		}
	}
	if err != nil && (len(raw) == 0 || !errors.Is(err, io.EOF)) {
		return line{}, r.explain(err)
	}
	head, text, _ := bytes.Cut(bytes.TrimRight(raw, "\r\n"), []byte(" "))
	var stamp time.Time
	switch {
	case err != nil && raw[0] >= '0' && raw[0] <= '9':
		return line{}, io.ErrUnexpectedEOF
	case stamp.UnmarshalText(head) != nil:
		return line{}, errNotALog
	}
	return line{stamp.UTC(), text}, nil
}

// lastStamp returns the stamp of the current container's last line, or zero if its file is empty.
func (s *stream) lastStamp(ctx context.Context) (time.Time, error) {
	r, err := s.open(ctx, request{lastLine: true})
	if err != nil {
		return time.Time{}, err
	}
	defer r.close()
	l, err := r.next()
	if errors.Is(err, io.EOF) {
		return time.Time{}, nil
	}
	return l.stamp, err
}
