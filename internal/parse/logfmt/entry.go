// Package logfmt turns bytes into log entries. It knows encodings, the wrappers that collectors put around lines,
// klog's and etcd's formats and their times, and nothing of what a message means.
//
// Nothing here allocates for a line that is passed over. Every slice that it returns is valid only until the next line is read.
package logfmt

import "bytes"

// Format is the layout of a log record.
type Format int

// The formats that kube-apiserver and etcd write.
const (
	// Klog is Kubernetes' text format. It does not escape a newline in a plain message, so nothing tells a line that a message
	// quotes from a real one. The JSON formats are safe from that.
	Klog Format = iota + 1
	// KlogJSON is what --logging-format=json writes.
	KlogJSON
	// Zap is the JSON of etcd from 3.5, and of its client in every version.
	Zap
	// Capnslog is the text of etcd up to 3.4.
	Capnslog
	// Logrus is the text of k3s itself, and of kine.
	Logrus
)

// Entry is the first line of a log record. Parse reads only its header, since most records are then passed over.
// An Entry is meant to be reused.
type Entry struct {
	Format Format
	Stamp  Stamp
	// File is the base name of the source file that logged the record. In Capnslog it is the package.
	File []byte
	// PID is the process ID in a Klog header, or 0.
	PID int

	// severity is the letter in a Klog or Capnslog header.
	severity byte
	// body is what follows a text header. In the other formats it is the whole line.
	body []byte
	// decoded holds the unescaped strings that have been asked for since Parse.
	decoded []byte
	// object is made at the first JSON line.
	object *jsonObject
}

// Parse reads the header of a line, and reports whether the line begins a record.
func (e *Entry) Parse(line []byte) bool {
	if len(line) == 0 {
		return false
	}
	e.decoded, e.PID = e.decoded[:0], 0
	switch line[0] {
	case 'I', 'W', 'E', 'F':
		var header klogHeader
		if header.parse(line) {
			e.setKlog(line, &header)
			return true
		}
	case '{':
		return e.parseJSON(line)
	case '1', '2':
		return e.parseCapnslog(line)
	case 'r':
		return e.parseRaft(line)
	case 't':
		return e.parseLogrus(line)
	}
	return false
}

// Take is Parse for a line that the Scanner has found to be bare klog text. It returns false for any other.
func (e *Entry) Take(line *RawLine) bool {
	if line.header.body == 0 {
		return false
	}
	e.setKlog(line.Text, &line.header)
	return true
}

// Message returns the record's message, without the keys and values of a structured one.
func (e *Entry) Message() []byte {
	switch {
	case e.isJSON(), e.Format == Logrus:
		return e.Value("msg")
	case e.Format == Klog && len(e.body) > 0 && e.body[0] == '"':
		quoted, _ := cutQuoted(e.body)
		return e.unescape(quoted)
	}
	return e.body
}

// MessageBegins reports whether the message begins with plain words. It is cheap enough to ask of every record.
func (e *Entry) MessageBegins(words string) bool {
	if e.Format == Klog {
		return hasPrefix(skipByte(e.body, '"'), words)
	}
	return bytes.Contains(e.body, []byte(words)) && hasPrefix(e.Message(), words)
}

// Mentions reports whether plain words stand anywhere in the record's first line.
func (e *Entry) Mentions(words string) bool { return bytes.Contains(e.body, []byte(words)) }

// Fatal reports whether the program exits after this record. KlogJSON has no severity, and so never says.
func (e *Entry) Fatal() bool {
	switch e.Format {
	case Klog:
		return e.severity == 'F'
	case Capnslog:
		return e.severity == 'C'
	case Zap, Logrus:
		level := e.Value("level")
		return string(level) == "fatal" || string(level) == "panic"
	}
	return false
}

// Value returns the value of a key in a structured record, or nil. An object reference is given as namespace/name in
// every format. Of a text value that spans lines it returns what is on this one: see Continues.
func (e *Entry) Value(key string) []byte {
	switch {
	case e.isJSON():
		return e.jsonText(e.object.value(key))
	case e.Format == Logrus:
		return e.pairValue(e.body, key)
	}
	return e.klogValue(key)
}

// Continues reports whether the last value begins on the next line, as klog writes one that holds a newline.
func (e *Entry) Continues() bool {
	return e.Format == Klog && bytes.HasSuffix(e.body, []byte("=<"))
}

// Cut reports whether a JSON record has lost its end.
func (e *Entry) Cut() bool {
	return e.isJSON() && !bytes.HasSuffix(bytes.TrimRight(e.body, " \t\r\n,"), []byte("}"))
}

// IsKlog reports whether klog wrote the record, as text or as JSON.
func (e *Entry) IsKlog() bool { return e.Format == Klog || e.Format == KlogJSON }

func (e *Entry) isJSON() bool { return e.Format == KlogJSON || e.Format == Zap }

// Damaged reports whether a line that Parse refused was meant to be a record, or holds the zeros that a crash leaves.
func Damaged(line []byte) bool {
	if len(line) == 0 || line[0] == 'T' || line[0] == '\t' {
		return false
	}
	return beginsPayload(line) || bytes.IndexByte(line, 0) >= 0
}
