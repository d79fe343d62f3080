package export

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

const (
	// maxEncodings is how often JSON may have been put into a string of other JSON. Each collector that does not parse a
	// line adds one, and each costs another pass over the text.
	maxEncodings = 3
	// maxDepth is how deep in objects and arrays a line is looked for. It bounds the recursion, far beyond any known export.
	maxDepth = 32
)

// lenient accepts what collectors write: a log's bytes as they are, and a key twice.
var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

// IsEnvelope reports whether a line is a JSON object that may hold a log, rather than a record of a JSON log.
func IsEnvelope(text []byte) bool {
	const header = 160
	return opensObject(text) && !bytes.HasPrefix(text, []byte(logfmt.AuditStart)) &&
		!bytes.Contains(text[:min(len(text), header)], []byte(`"caller":`))
}

// Line reads JSON that is all on one line, and reports whether it was valid. What a prefix has said holds for its rows.
func (r *Reader) Line(line *logfmt.Line, number int) bool {
	r.line = number
	top, w := row{Line: *line}, &r.walkers[0]
	top.Text = nil
	if !w.within(&top, name{}, line.Text) {
		return false
	}
	r.flush(&top)
	// A line that has lost its newline has the next one behind it.
	rest := bytes.TrimLeft(line.Text[w.offset():], " \t,")
	return !opensObject(rest)
}

// Document reads JSON of any size that begins in the given line, and any indented objects that follow it. It returns
// the text that it has read beyond them, with the number of its line, and whether they held any text.
func (r *Reader) Document(source io.Reader, line int) (unread []byte, unreadLine int, hadText bool) {
	w := &r.walkers[0]
	w.streaming, r.foundText = true, false
	defer func() { w.streaming = false }()
	w.input.open(source, line, w.offset)
	for more := true; more; {
		w.begin(w.input.released)
		var top row
		r.answer = azureAnswer{}
		if err := w.value(&top, name{}, name{}, otherField); err != nil {
			w.recoverFrom(err)
			break
		}
		r.flush(&top)
		w.input.release(w.offset())
		if r.answer.mayBeCut() && r.foundText {
			r.Sink.OverLimit(w.input.line, errAzureLimit)
		}
		more = w.atNextObject()
	}
	return w.input.unreleased(0), w.input.line, r.foundText
}

// atNextObject moves on to the next object, if it is written as jq writes one, or no newline comes before it.
func (w *walker) atNextObject() bool {
	const lookAhead = 64
	text := w.input.unreleased(lookAhead)
	next := bytes.TrimLeft(text, " \t\r\n,")
	between := text[:len(text)-len(next)]
	found := bytes.HasPrefix(next, []byte("{\n")) || bytes.HasPrefix(next, []byte("{\r")) ||
		(opensObject(next) && bytes.IndexByte(between, '\n') < 0)
	if found {
		w.input.release(w.input.released + int64(len(between)))
	}
	return found
}

// recoverFrom gives up a document at the start of the line that has the error, which may be the next line of a log.
func (w *walker) recoverFrom(err error) {
	at := w.input.next
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		at = w.base + syntax.ByteOffset
	}
	at = min(max(at, w.base+1, w.input.released), w.input.end())
	if newline := bytes.LastIndexByte(w.input.between(w.input.released, at), '\n'); newline >= 0 && !errors.Is(err, io.ErrUnexpectedEOF) {
		at = w.input.released + int64(newline) + 1
	}
	w.input.release(at)
	if errors.Is(err, errTooLong) {
		w.Sink.OverLimit(w.input.line, errTooLong)
	} else if w.foundText {
		w.Sink.Damaged(w.input.line)
	}
}

// walker goes through one JSON value. Each element of an array is a row of its own.
type walker struct {
	*Reader
	level   int
	decoder jsontext.Decoder
	// The input is a window if streaming, and else text. The decoder began at the offset base.
	streaming bool
	input     window
	base      int64
	text      []byte
	textInput bytes.Reader
}

func (w *walker) begin(offset int64) {
	w.base, w.input.next = offset, offset
	w.decoder.Reset(&w.input, lenient...)
}

func (w *walker) offset() int64 { return w.base + w.decoder.InputOffset() }

// within reads text as a part of a row, and reports whether it begins with a valid value.
func (w *walker) within(into *row, key name, text []byte) bool {
	w.base, w.text = 0, text
	w.textInput.Reset(text)
	w.decoder.Reset(&w.textInput, lenient...)
	return w.value(into, key, name{}, otherField) == nil
}

func (w *walker) value(into *row, key, parent name, f field) error {
	switch kind := w.decoder.PeekKind(); {
	case (kind == '{' || kind == '[') && w.decoder.StackDepth() == maxDepth:
		return w.decoder.SkipValue()
	case kind == '{':
		return w.object(into, key)
	case kind == '[':
		return w.array(into, key, parent, f)
	}
	value, err := w.scalar()
	if value != nil {
		w.take(into, key, f, value, w.level)
	}
	return err
}

// scalar returns the next string or number, and nil for any other value.
func (w *walker) scalar() ([]byte, error) {
	kind := w.decoder.PeekKind()
	if kind != '"' && kind != '0' {
		return nil, w.decoder.SkipValue()
	}
	raw, err := w.decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	value := w.room(len(raw))
	switch {
	case kind == '0':
		value = append(value, raw...)
	case bytes.IndexByte(raw, '\\') < 0:
		value = append(value, raw[1:len(raw)-1]...)
	default:
		value, _ = jsontext.AppendUnquote(value, raw) // It only complains of bytes that it has replaced.
	}
	return value, nil
}

// objectKind is what an object has turned out to be.
type objectKind int

const (
	// envelope holds a line, or more envelopes.
	envelope objectKind = iota
	logRecord
	auditEvent
	// kubernetesObject is passed over. A pod's status may quote the end of a log.
	kubernetesObject
)

func (w *walker) object(into *row, parent name) error {
	if _, err := w.decoder.ReadToken(); err != nil {
		return err
	}
	start, kind := w.offset()-1, envelope
	var label []byte
	around := into.cluster
	isRow := w.streaming && w.decoder.StackDepth() == azureRowDepth
	for w.decoder.PeekKind() != '}' {
		raw, err := w.decoder.ReadValue()
		if err != nil {
			return err
		}
		key, keyParent := namesOf(raw, parent)
		f, valueStart := fieldOf(key, keyParent), w.offset()
		switch {
		case f == callerField && kind != kubernetesObject:
			kind, err = logRecord, w.decoder.SkipValue()
		case f == auditField && kind == envelope:
			var present bool
			if present, err = w.skipPresent(); present {
				kind, w.foundText = auditEvent, true
			}
		case kind == auditEvent && f != textField && !f.mayNameCluster(), kind == kubernetesObject:
			err = w.decoder.SkipValue()
		case f == apiVersionField && kind == envelope:
			var version []byte
			if version, err = w.scalar(); !bytes.HasPrefix(version, []byte("audit.k8s.io/")) {
				kind = kubernetesObject
			}
		case f == labelField:
			label, err = w.scalar()
		case f == valueField && label != nil && into.parent != nil:
			key, keyParent = namesOf(label, name{})
			err = w.value(into.parent, key, keyParent, fieldOf(key, keyParent))
		default:
			err = w.value(into, key, keyParent, f)
		}
		if err != nil {
			return err
		}
		if isRow {
			w.answer.add(f, w.offset()-valueStart)
		}
	}
	// A controller's record may name a cluster that it manages.
	if kind == logRecord || kind == kubernetesObject {
		into.cluster = around
	}
	_, err := w.decoder.ReadToken()
	if err == nil && (kind == logRecord || kind == auditEvent) {
		w.takeWhole(into, start, kind)
	}
	return err
}

// skipPresent passes over a value, and reports whether it was set. In a union of tables every row has all the columns,
// and Azure's CLI writes null as "None".
func (w *walker) skipPresent() (bool, error) {
	if w.decoder.PeekKind() == '{' {
		return true, w.decoder.SkipValue()
	}
	value, err := w.scalar()
	return len(value) > 0 && string(value) != "None", err
}

// takeWhole makes the object that has just ended a row's text.
func (w *walker) takeWhole(into *row, start int64, kind objectKind) {
	// A collector that has parsed the line may give it too, and then knows it better than its own fields do.
	if into.certainty == byNameAndContent || (kind == auditEvent && into.Audit) {
		return
	}
	var object []byte
	if w.streaming {
		object = w.input.between(start, w.offset())
	} else {
		object = w.text[start:w.offset()]
	}
	switch {
	case object == nil && w.offset()-start > MaxRecord:
		w.Sink.OverLimit(w.lineReached(), errTooLong)
		return
	case object == nil: // A row within it has released its beginning.
		w.Sink.Damaged(w.lineReached())
		return
	}
	text := jsontext.Value(append(w.room(len(object)), object...))
	if kind == logRecord {
		_ = text.Compact(lenient...) // It has just been decoded.
	}
	into.Text, into.Audit, into.certainty, w.foundText = text, kind == auditEvent, wholeObject, true
}

// array reads rows, or the values of one key, or a tuple, which is an array that has no key.
func (w *walker) array(into *row, key, parent name, f field) error {
	if _, err := w.decoder.ReadToken(); err != nil {
		return err
	}
	for index := 0; w.decoder.PeekKind() != ']'; index++ {
		var err error
		switch kind := w.decoder.PeekKind(); {
		case kind == '{' || kind == '[':
			err = w.element(into)
		case key.length == 0 && into.parent != nil:
			var value []byte
			value, err = w.scalar()
			w.takeUnnamed(into, index, value, w.level)
		default:
			if index > 0 && into.textKey == key {
				w.flush(into)
			}
			err = w.value(into, key, parent, f)
		}
		if err != nil {
			return err
		}
	}
	_, err := w.decoder.ReadToken()
	return err
}

func (w *walker) element(of *row) error {
	element := row{Line: logfmt.Line{Source: of.Source}, cluster: of.cluster, parent: of}
	err := w.value(&element, name{}, name{}, otherField)
	if err == nil {
		w.flush(&element)
	}
	return err
}
