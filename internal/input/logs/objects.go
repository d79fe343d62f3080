package logs

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bootreport/bootreport/internal/parse/logfmt"
	"github.com/bootreport/bootreport/internal/phrase"
)

// Workloads takes what is saved beside the logs. Its methods report whether they found anything of use.
type Workloads interface {
	// HoldsObjects goes by the beginning of a file.
	HoldsObjects(head []byte) bool
	AddObjects(name string, text []byte) (bool, error)
	AddKubeletLine(line []byte) bool
}

// MaxObjectText bounds one file of objects, which is held in memory.
const MaxObjectText = 512 << 20

// These lines are around each log in the output of kubectl cluster-info dump. All else in it is objects.
var dumpLogStart, dumpLogEnd = []byte("==== START logs for "), []byte("==== END logs for ")

// readFile reads one file that is no archive.
func (r *reader) readFile(at place, head []byte, content io.Reader) {
	workloads := r.opts.Workloads
	switch {
	case workloads == nil:
		r.readText(at, content)
	case workloads.HoldsObjects(head):
		r.readObjects(at, content)
	case strings.Contains(path.Base(filepath.ToSlash(at.path)), "kubelet"):
		used := false
		r.readText(at, io.TeeReader(content, &lineWriter{each: func(line []byte) { used = workloads.AddKubeletLine(line) || used }}))
		r.outcome.sawWorkloads(used)
	default:
		r.readText(at, content)
	}
}

func (r *reader) readObjects(at place, content io.Reader) {
	var objects bytes.Buffer
	inLog := false
	sort := &lineWriter{each: func(line []byte) {
		inLog = inLog || bytes.HasPrefix(line, dumpLogStart)
		if !inLog && objects.Len() <= MaxObjectText {
			objects.Write(line)
		}
		inLog = inLog && !bytes.HasPrefix(line, dumpLogEnd)
	}}

	text := bufio.NewReader(transform.NewReader(content, unicode.BOMOverride(transform.Nop)))
	var err error
	for atLineStart := true; err == nil && objects.Len() <= MaxObjectText; {
		if next, _ := text.Peek(len(dumpLogStart)); atLineStart && bytes.Equal(next, dumpLogStart) {
			r.readText(at, io.MultiReader(bytes.NewReader(objects.Bytes()), io.TeeReader(text, sort)))
			objects.Write(sort.partial)
			break
		}
		var piece []byte
		piece, err = text.ReadSlice('\n')
		objects.Write(piece)
		if atLineStart = err == nil; err == bufio.ErrBufferFull { //nolint:errorlint // bufio returns these as they are.
			err = nil
		}
	}
	used := false
	switch {
	case objects.Len() > MaxObjectText:
		err = fmt.Errorf("it has more than %d MiB of objects; save fewer namespaces", MaxObjectText>>20)
	case err == nil || err == io.EOF: //nolint:errorlint // As above.
		used, err = r.opts.Workloads.AddObjects(phrase.Input(at.path), objects.Bytes())
	}
	r.outcome.objects++
	r.outcome.sawWorkloads(used)
	r.damaged(at, 0, err)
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
