package input

import (
	"bytes"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bootreport/bootreport/internal/input/manifest"
	"github.com/bootreport/bootreport/internal/phrase"
)

// Text is the content of a file that holds no objects, or what stands between objects. If it is text at all, it is UTF-8 with
// \n for every line end, and has no colours.
type Text struct {
	io.Reader
	// Path goes on through archives as if they were folders.
	Path string
	// FirstLine is the number of its first line in the file.
	FirstLine int
	walk      *walk
}

// BrokeOff reports the error, if any, that kept it from being read beyond a line.
func (t *Text) BrokeOff(line int, err error) { t.walk.brokeOff(t.Path, line, err, false) }

// LostObjects reports that it was meant to hold objects.
func (t *Text) LostObjects(cause error) {
	t.walk.damaged(Damage{Path: t.Path, Cause: cause, InObjects: true})
}

// manifestName leaves out the files that macOS adds to an archive.
var manifestName = regexp.MustCompile(`(?i)^(?:[^.]|\.[^_]).*\.(json|ya?ml)(\.gz|\.bz2|\.xz|\.zst)?$`)

// IsManifestName reports whether a file is named as JSON or YAML, compressed or not.
func IsManifestName(path string) bool { return manifestName.MatchString(filepath.Base(path)) }

// readFile reads one file that is no archive, and that begins with head. Its size is 0 if that is not known.
func (w *walk) readFile(at place, head []byte, content io.Reader, size int64) {
	if w.Text == nil && !at.named && !IsManifestName(at.path) {
		return
	}
	sniffed := &recorder{source: decode(head, content)}
	w.keepSample(at, head, sniffed)
	holds := manifest.Objects
	if w.Text != nil {
		holds = manifest.Sniff(sniffed.again())
	}
	switch {
	case holds == manifest.LogEntries:
		w.Text(&Text{Reader: manifest.AsJSON(sniffed.replay()), Path: at.path, FirstLine: 1, walk: w})
	case holds == manifest.Objects, isOddYAML(at.path, sniffed.read.Bytes()):
		w.readObjects(at, sniffed.replay(), size)
	default:
		w.readText(&Text{Reader: sniffed.replay(), Path: at.path, FirstLine: 1, walk: w})
	}
}

// isOddYAML is true of a file that must be objects, although it does not begin like them. No log is saved as YAML.
func isOddYAML(path string, head []byte) bool {
	name := manifestName.FindStringSubmatch(filepath.Base(path))
	return name != nil && !strings.EqualFold(name[1], "json") && bytes.Contains(head, []byte("\napiVersion:")) && !bytes.Contains(head, []byte("audit"))
}

func (w *walk) readObjects(at place, content io.Reader, size int64) {
	source := manifest.Source{Name: phrase.Input(at.path), Text: content, Size: size}
	source.Damaged = func(line int, cause error) error {
		w.damaged(Damage{Path: at.path, Line: line, Cause: cause, InObjects: true})
		return w.stopped()
	}
	if w.Text != nil {
		source.Between = func(firstLine int, between io.Reader, isPodLog bool) {
			// What kubectl has printed in a pod may be about any cluster, at any time.
			if text := (&Text{Reader: between, Path: at.path, FirstLine: firstLine, walk: w}); isPodLog {
				w.Text(text)
			} else {
				w.readText(text)
			}
		}
	}
	if err := w.Objects.Scan(source); err != nil {
		w.stop(err)
	}
}

// recorder keeps what is read from a source, so that it can be read again.
type recorder struct {
	source io.Reader
	read   bytes.Buffer
	err    error
}

func (r *recorder) Read(p []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.source.Read(p)
		r.read.Write(p[:n])
	}
	return n, r.err
}

// again reads from the beginning, and goes on recording.
func (r *recorder) again() io.Reader { return io.MultiReader(bytes.NewReader(r.read.Bytes()), r) }

// replay returns the whole source, with any error in its place.
func (r *recorder) replay() io.Reader {
	if r.err != nil {
		return io.MultiReader(&r.read, failedReader{r.err})
	}
	return io.MultiReader(&r.read, r.source)
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }
