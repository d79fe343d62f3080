// Package logs reads the logs that people keep: files, folders and archives, in whatever form they were saved. It
// works out whose log each line is and in which year it was written, and passes on each fact once.
package logs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/input/export"
	"github.com/bootreport/bootreport/internal/parse/audit"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
	"github.com/bootreport/bootreport/internal/phrase"
)

// Options say how to read. The zero value will do for files.
type Options struct {
	// Year is the year in which a log begins, if neither it nor its wrapper says. 0 means the latest that is not in the
	// future.
	Year int
	// Now is the present, for that guess. The default is the system's time.
	Now time.Time
	// Stdin is what the path "-" reads.
	Stdin io.Reader
	// Warn is told of each part of the input that could not be used.
	Warn func(Warning)
	// Skipped, if set, is told of each call in an audit log that was skipped. The names of objects are no facts.
	Skipped func(audit.Skip)
	// Workloads, if set, is given the files of objects and the kubelets' logs.
	Workloads Workloads
	// Progress is told how many bytes have been read. The total is 0 if it is not known. It may be called while Warn
	// is running.
	Progress func(done, total int64)
}

// The reasons for which an input gives no report.
var (
	ErrEmpty       = errors.New("it is empty")
	ErrBinary      = errors.New("it is binary data, not a text log")
	ErrNoAPIServer = errors.New("no line from kube-apiserver or etcd")
	ErrLimit       = errors.New("over the limit")
)

// Read gives fold the facts in the logs at paths. The facts of one origin and file come in the log's order, and what
// several files hold comes once. A path that gives nothing is a warning if another gives something, else an error.
// fold is called from one goroutine, which is not the caller's, and not after Read has returned.
func Read(ctx context.Context, paths []string, opts Options, fold func(evidence.Origin, evidence.Fact)) error {
	if len(paths) == 0 {
		return errors.New("no log to read")
	}
	out := startRelay(fold)
	defer out.close()
	r := newReader(opts, out)
	r.ctx, r.stop = context.WithCancelCause(ctx)
	defer r.stop(nil)
	defer r.spool.close()
	inputs := make([]input, len(paths))
	for i, path := range paths {
		var err error
		if inputs[i], err = r.list(path); err != nil {
			return err
		}
	}

	var barren []error
	for _, in := range inputs {
		r.outcome, r.capture = outcome{}, &capture{}
		r.captures = append(r.captures, r.capture)
		for _, path := range in.files {
			if err := r.readPath(path, in.folder); err != nil {
				return fmt.Errorf("%s: %w", printable(phrase.Input(path)), err)
			}
		}
		if o := r.outcome; o.damage != nil && (o.logs > 0 || !errors.Is(o.cause(in.folder), o.damage)) {
			r.warn(o.warning)
		}
		if r.outcome.logs == 0 {
			barren = append(barren, fmt.Errorf("%s: %w", printable(phrase.Input(in.path)), r.outcome.cause(in.folder)))
		}
	}
	r.finish()
	if r.stopped() == nil && len(barren) < len(inputs) {
		for _, err := range barren {
			r.warn(Warning{Text: err.Error()})
		}
		barren = nil
	}
	r.closeWarnings()
	return errors.Join(append(barren, r.stopped())...)
}

// reader is the state of one Read.
type reader struct {
	ctx  context.Context
	opts Options
	out  *relay
	// stop ends the Read with an error, from any goroutine.
	stop context.CancelCauseFunc

	splitter splitter
	// envelopes reads the lines that are JSON around a log, and rowUnwrapper the prefixes within those.
	envelopes               *export.Reader
	envelopeSink            envelopeSink
	unwrapper, rowUnwrapper logfmt.Unwrapper
	entry                   logfmt.Entry
	spool                   spool

	done, total int64
	expanded    [MaxNesting + 1]int64
	outcome     outcome
	warnings    int

	calendar calendar
	seen     seen
	audits   audits
	calls    calls
	// capture is the logs of the input that is being read, and captures those of all.
	capture  *capture
	captures []*capture
	// waitingFacts counts the facts of all logs whose name is unconfirmed.
	waitingFacts int
	origins      map[evidence.Origin]bool
	// folders maps a name that was taken from a file's to the folder of the first file to have it.
	folders map[string]string
}

func newReader(opts Options, out *relay) *reader {
	if opts.Now.IsZero() {
		opts.Now = time.Now()
	}
	r := &reader{opts: opts, out: out, seen: newSeen(), origins: map[evidence.Origin]bool{}, folders: map[string]string{}, calls: calls{names: logNames{}}}
	r.envelopes, r.splitter.exports = export.NewReader(&r.envelopeSink), export.NewReader(&r.splitter)
	return r
}

// finish passes on the facts that had to wait for the last input.
func (r *reader) finish() {
	r.settleParked()
	r.finishAudits()
	for _, c := range r.captures {
		c.end(r.out)
	}
}

func (r *reader) addOrigin(origin evidence.Origin) {
	r.origins[origin] = true
	if len(r.origins) > MaxOrigins {
		r.stop(fmt.Errorf("%w of %d apiservers and etcd members; read one cluster's logs at a time", ErrLimit, MaxOrigins))
	}
}

// input is one path that the user named.
type input struct {
	path   string
	folder bool
	files  []string
}

const stdin = "-"

// list finds the files at a path and adds up their sizes.
func (r *reader) list(path string) (input, error) {
	in := input{path: path, files: []string{path}}
	if path == stdin {
		return in, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return in, fmt.Errorf("%s: %w", printable(path), withoutPath(err))
	}
	if !info.IsDir() {
		r.total += info.Size()
		return in, nil
	}
	in.folder, in.files = true, nil
	// The separator makes WalkDir enter a link to a folder. It follows no other, so it cannot loop.
	err = filepath.WalkDir(path+string(filepath.Separator), func(file string, _ fs.DirEntry, err error) error {
		if err == nil {
			info, err = os.Stat(file)
		}
		if err != nil {
			r.warn(Warning{Path: file, Text: withoutPath(err).Error()})
		} else if info.Mode().IsRegular() {
			in.files, r.total = append(in.files, file), r.total+info.Size()
		}
		return r.ctx.Err()
	})
	return in, err
}

func (r *reader) readPath(path string, inFolder bool) error {
	source := r.opts.Stdin
	if path != stdin {
		file, err := os.Open(path)
		if err != nil && inFolder {
			r.warn(Warning{Path: path, Text: withoutPath(err).Error()})
			return nil
		} else if err != nil {
			return withoutPath(err)
		}
		defer file.Close()
		source = file
	}
	if source == nil {
		return errors.New("it is not open")
	}
	input := &counter{reader: r, source: source}
	r.readAny(place{path: path}, input)
	if _, size, ok := regularFile(input); ok {
		input.advance(max(0, size-input.count))
	}
	return r.stopped()
}

func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

// counter reports progress through an input, and ends it when the Read is to end.
type counter struct {
	reader *reader
	source io.Reader
	count  int64
}

func (c *counter) Read(p []byte) (int, error) {
	if err := c.reader.stopped(); err != nil {
		return 0, err
	}
	n, err := c.source.Read(p)
	c.advance(int64(n))
	return n, err
}

func (c *counter) advance(n int64) {
	r := c.reader
	c.count, r.done = c.count+n, r.done+n
	if r.opts.Progress == nil {
		return
	}
	if r.done > r.total {
		r.opts.Progress(r.done, 0)
	} else {
		r.opts.Progress(r.done, r.total)
	}
}

func (r *reader) stopped() error { return context.Cause(r.ctx) }
