package logs

import (
	"bytes"
	"io"
	"path"
	"path/filepath"
	"strings"

	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/input/manifest"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

func (r *reader) objectScanner() *manifest.Scanner {
	objects := r.opts.Objects
	return &manifest.Scanner{
		Wants: func(kind string) bool { return objects != nil && objects.Wants(kind) },
		Visit: func(item *manifest.Item) error {
			if objects == nil {
				return nil
			}
			used, err := objects.AddObject(item)
			r.outcome.sawWorkloads(used)
			return err
		},
	}
}

// withKubeletLines also gives the lines of a kubelet's log to whoever takes the objects.
func (r *reader) withKubeletLines(text *input.Text) io.Reader {
	r.usedKubeletLine = false
	if r.opts.Objects == nil || !strings.Contains(path.Base(filepath.ToSlash(text.Path)), "kubelet") {
		return text
	}
	return io.TeeReader(text, &lineWriter{each: func(line []byte) {
		r.usedKubeletLine = r.opts.Objects.AddKubeletLine(line) || r.usedKubeletLine
	}})
}

// lineWriter passes on each line with its newline. It cuts one that is longer than any log's.
type lineWriter struct {
	each    func([]byte)
	partial []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if len(w.partial) < logfmt.MaxLine {
			w.partial = append(w.partial, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			w.each(w.partial)
			w.partial = w.partial[:0]
		}
	}
	return len(p), nil
}
