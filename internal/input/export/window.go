package export

import (
	"bytes"
	"fmt"
	"io"
	"slices"
)

const (
	// MaxRecord is the longest value, row or audit event that is read. An object in etcd has at most 1.5 MiB, and an
	// audit event may hold it twice.
	MaxRecord = 4 << 20
	readAhead = 64 << 10
)

var errTooLong = fmt.Errorf("a value, row or audit event is longer than %d MiB, and is left out", MaxRecord>>20)

// window is an input that can be read again from the last place at which it was released, up to MaxRecord back.
type window struct {
	source io.Reader
	err    error
	// text begins at the offset start. Read goes on from next.
	text                  []byte
	start, released, next int64
	// line is the number of the line at released.
	line int
	// decoded gives the offset up to which the decoder no longer needs the input.
	decoded func() int64
}

func (w *window) open(source io.Reader, line int, decoded func() int64) {
	*w = window{source: source, text: w.text[:0], line: line, decoded: decoded}
}

func (w *window) end() int64 { return w.start + int64(len(w.text)) }

func (w *window) Read(p []byte) (int, error) {
	if w.next == w.end() && w.err == nil {
		if w.next-w.decoded() > MaxRecord {
			return 0, errTooLong
		}
		w.release(min(w.decoded(), w.next-MaxRecord))
		w.fill()
	}
	n := copy(p, w.text[w.next-w.start:])
	w.next += int64(n)
	if n == 0 {
		return 0, w.err
	}
	return n, nil
}

func (w *window) fill() {
	if spent := int(w.released - w.start); spent >= len(w.text)/2 {
		w.text, w.start = w.text[:copy(w.text, w.text[spent:])], w.released
	}
	w.text = slices.Grow(w.text, readAhead)
	var n int
	n, w.err = w.source.Read(w.text[len(w.text):][:readAhead])
	w.text = w.text[:len(w.text)+n]
}

func (w *window) release(offset int64) {
	if offset > w.released {
		w.line += bytes.Count(w.between(w.released, offset), []byte("\n"))
		w.released = offset
	}
}

// between returns a part of the input, or nil if its beginning has been released.
func (w *window) between(from, to int64) []byte {
	if from < w.released {
		return nil
	}
	return w.text[from-w.start : to-w.start]
}

// unreleased returns the input from where it was released: at least n bytes, unless it ends sooner.
func (w *window) unreleased(n int) []byte {
	for w.end()-w.released < int64(n) && w.err == nil {
		w.fill()
	}
	return w.between(w.released, w.end())
}
