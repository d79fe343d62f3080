// Package export finds the lines of a log in what a cloud, a collector or a console made of them: JSON, however it is
// nested, and CSV. It knows a line by its content. The names of vendors' fields only add its time and its source.
package export

import (
	"bytes"
	"regexp"
	"strconv"

	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// Sink takes what a Reader finds, with the number of the input's line.
type Sink interface {
	// Row takes a row that is valid until it returns.
	Row(row *logfmt.Line, line int)
	// Damaged is told of a part that could not be read.
	Damaged(line int)
	// OverLimit is told of a part that a limit has cost, or may have.
	OverLimit(line int, limit error)
}

// Reader reads exports. It is meant to be reused.
type Reader struct {
	// Sink may be changed between two inputs.
	Sink Sink
	// Clusters is told whose each line of a log is.
	Clusters *Clusters
	// walkers has one for the input, and one for each level of JSON within a string.
	walkers [maxEncodings + 1]walker
	// spare is memory for values, which outlive the decoder's buffer.
	spare     []byte
	unwrapper logfmt.Unwrapper
	// textKey is where a line of a log was last found.
	textKey name
	// line is the number of the line that is being read, unless the input's window knows it.
	line int
	// foundText is true once the document or the line has shown text that may be a log's.
	foundText bool
	// answer measures the document that is being read.
	answer azureAnswer
}

// NewReader returns a Reader that gives its rows to sink.
func NewReader(sink Sink) *Reader {
	r := &Reader{Sink: sink, Clusters: new(Clusters)}
	for i := range r.walkers {
		r.walkers[i].Reader, r.walkers[i].level = r, i
	}
	return r
}

// row gathers the fields of one line.
type row struct {
	logfmt.Line
	certainty      certainty
	textKey        name
	file, severity []byte
	cluster        cluster
	// parent is the row in one of whose arrays this one is.
	parent *row
}

// certainty is how sure it is that a value is the row's text.
type certainty int

const (
	notText certainty = iota
	byName
	// byPlace is a value under the same key as the last line. A record's further lines do not look like a log.
	byPlace
	byContent
	byNameAndContent
	wholeObject
)

// room returns memory for a value of n bytes. A full block is left to the rows that still point into it.
func (r *Reader) room(n int) []byte {
	const block = 32 << 10
	if len(r.spare) < n {
		r.spare = make([]byte, max(n, block))
	}
	room := r.spare[:0:n]
	r.spare = r.spare[n:]
	return room
}

var aksCategory = regexp.MustCompile(`^(kube-|csi-|cloud-controller-manager$|cluster-autoscaler$|guard$)`)

// take gives a row a string or a number. level is how many strings it is within.
func (r *Reader) take(into *row, key name, f field, value []byte, level int) {
	switch f {
	case timeField:
		into.setTime(value)
	case namespaceField:
		into.Source.Namespace = value
	case podField:
		into.Source.Pod = value
	case containerField:
		into.Source.Container = value
	case categoryField:
		if aksCategory.Match(value) {
			into.Source.Container = value
		}
	case hostField:
		into.Source.Host = value
	case programField:
		into.Source.Program = value
	case clusterField, clusterPathField:
		into.setCluster(key, f, value)
	case tableField:
	case fileField:
		into.file = value
	case severityField:
		into.severity = value
	default:
		r.takeText(into, key, f == textField, value, level)
	}
}

// shortestLine is the length of the shortest text that can be told to be from a log.
const shortestLine = len("Trace[1]: END")

func (r *Reader) takeText(into *row, key name, named bool, value []byte, level int) {
	holdsLog := len(value) >= shortestLine && into.certainty < byNameAndContent && r.unwrapper.HoldsLog(value)
	if !holdsLog && level < maxEncodings && opensObject(value) {
		before := into.certainty
		if r.walkers[level+1].within(into, key, value) && into.certainty > before {
			return
		}
	}
	var c certainty
	switch {
	case holdsLog && named:
		c = byNameAndContent
	case holdsLog:
		c = byContent
	case key == r.textKey && key.length > 0:
		c = byPlace
	case named:
		c = byName
	}
	if c > into.certainty {
		into.Text, into.certainty, into.textKey, r.foundText = value, c, key, true
	}
}

func opensObject(text []byte) bool {
	inside, opens := bytes.CutPrefix(text, []byte("{"))
	return opens && bytes.HasPrefix(bytes.TrimLeft(inside, " \t\r\n"), []byte(`"`))
}

var fourDigitYear = regexp.MustCompile(`\b20\d\d\b`)

// setTime keeps the first time of a row. Of a date in a console's own format it keeps the year, which klog lacks.
func (r *row) setTime(value []byte) {
	if r.Stamp.Month != 0 {
		return
	}
	if stamp, ok := logfmt.ParseTime(value); ok {
		// A spreadsheet that writes 1.74177E+12 has dropped the minutes.
		r.Stamp, r.Prompt = stamp, stamp.Zoned && !bytes.ContainsAny(value, "eE")
	} else if year, err := strconv.Atoi(string(fourDigitYear.Find(value))); err == nil {
		r.Stamp.Year = year
	}
}

// takeUnnamed is take for a value in a tuple, such as Loki's ["TIME", "LINE"].
func (r *Reader) takeUnnamed(into *row, index int, value []byte, level int) {
	const longestTime = len("2026-01-02T03:04:05.678901234+00:00")
	if _, isTime := logfmt.ParseTime(value); isTime && len(value) <= longestTime {
		into.setTime(value)
	} else {
		r.takeText(into, position(index), false, value, level)
	}
}

// dockerFragment is the length at which Docker breaks a line.
const dockerFragment = 16 << 10

// traceOpening is the one message that looks like a line of a log even without its header.
var traceOpening = regexp.MustCompile(`^Trace\[\d+\]: "`)

// flush passes on a row that has text, and leaves it without.
func (r *Reader) flush(found *row) {
	if found.certainty == notText {
		return
	}
	if found.certainty >= byContent {
		r.textKey = found.textKey
	}
	if found.file != nil && found.Stamp.Month != 0 && (found.certainty < byContent || traceOpening.Match(found.Text)) {
		found.Text, found.certainty = r.withHeader(found), byContent
	}
	// In the rows of other programs, such a field may mean anything.
	if found.cluster.text != nil && found.certainty >= byContent {
		r.Clusters.add(found.cluster)
	}
	if !found.Audit {
		text, whole := bytes.CutSuffix(found.Text, []byte("\n"))
		found.Text, found.Partial = bytes.TrimSuffix(text, []byte("\r")), !whole && len(text) == dockerFragment
		found.Several = bytes.IndexByte(text, '\n') >= 0
	}
	r.Sink.Row(&found.Line, r.lineReached())
	found.Text, found.Audit, found.certainty = nil, false, notText
}

// withHeader returns a row's text behind the header that klog had given it.
func (r *Reader) withHeader(found *row) []byte {
	letter := byte('I')
	switch string(found.severity) {
	case "WARNING":
		letter = 'W'
	case "ERROR":
		letter = 'E'
	case "CRITICAL", "ALERT", "EMERGENCY":
		letter = 'F'
	}
	const header = len("I0102 15:04:05.000000       1 :1] ")
	text := append(r.room(header+len(found.file)+len(found.Text)), letter)
	text = found.Stamp.In(found.Stamp.Year).AppendFormat(text, "0102 15:04:05.000000")
	text = append(append(text, "       1 "...), found.file[bytes.LastIndexByte(found.file, '/')+1:]...)
	return append(append(text, ":1] "...), found.Text...)
}

// lineReached returns the number of the line in which the current row ends, and lets go of the input before it.
func (r *Reader) lineReached() int {
	if w := &r.walkers[0]; w.streaming {
		w.input.release(w.offset())
		return w.input.line
	}
	return r.line
}
