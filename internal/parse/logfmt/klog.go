package logfmt

import (
	"bytes"
	"time"
)

const (
	// klogStampLength is the length of "I0102 03:04:05.678901".
	klogStampLength = 21
	// maxHeaderLength leaves 90 bytes for the name of a source file.
	maxHeaderLength = 128
	// containerPadding comes before the process ID 1.
	containerPadding = "       "
)

// klogHeader is "I0102 03:04:05.678901       1 file.go:123] ". It is small, since a Batch holds one for each line.
type klogHeader struct {
	clock      time.Duration
	pid        uint32
	month, day uint8
	// file, colon and body are positions in the line. body is 0 if the line has no header.
	file, colon, body uint8
}

// parse takes a header whose padding may have been collapsed.
func (h *klogHeader) parse(line []byte) bool {
	if !h.parseStamp(line) {
		return false
	}
	line = line[:min(len(line), maxHeaderLength)]
	i := klogStampLength
	if hasPrefix(line[i:], containerPadding) {
		i += len(containerPadding)
	}
	for i < len(line) && line[i] == ' ' {
		i++
	}
	pid := i
	h.pid = 0
	for i < len(line) && isDigit(line[i]) {
		h.pid = h.pid*10 + uint32(line[i]-'0')
		i++
	}
	if i == pid || i == len(line) || line[i] != ' ' {
		return false
	}
	file := i + 1
	end := file + bytes.IndexByte(line[file:], ']')
	colon := end - 1
	for colon > file && isDigit(line[colon]) {
		colon--
	}
	if colon <= file || line[colon] != ':' {
		return false
	}
	h.file, h.colon, h.body = uint8(file), uint8(colon), uint8(end+2)
	return true
}

func (h *klogHeader) parseStamp(line []byte) bool {
	if len(line) <= klogStampLength || !isSeverity(line[0]) || line[5] != ' ' || line[14] != '.' || line[klogStampLength] != ' ' {
		return false
	}
	month, day := twoDigits(line[1], line[2]), twoDigits(line[3], line[4])
	a, b, c := twoDigits(line[15], line[16]), twoDigits(line[17], line[18]), twoDigits(line[19], line[20])
	clock, ok := wholeSeconds(line[6:14])
	h.month, h.day, h.clock = uint8(month), uint8(day), clock+time.Duration(a*10000+b*100+c)*time.Microsecond
	return ok && a|b|c >= 0 && validDate(month, day)
}

func isSeverity(c byte) bool { return c == 'I' || c == 'W' || c == 'E' || c == 'F' }

func (e *Entry) setKlog(line []byte, h *klogHeader) {
	e.Format, e.File, e.body, e.decoded = Klog, line[h.file:h.colon], line[min(int(h.body), len(line)):], e.decoded[:0]
	e.Stamp, e.severity = Stamp{Date: Date{Month: int(h.month), Day: int(h.day)}, Clock: h.clock}, line[0]
	e.PID = int(h.pid)
}

// endsMidRecord reports whether a last line that has no newline is a klog record that stops within quotes or brackets. The
// missing newline alone shows nothing, since a shell or a paste often drops it.
func endsMidRecord(line []byte) bool {
	var e Entry
	if !e.Parse(new(Unwrapper).Unwrap(line).Text) || e.Format != Klog {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(e.body); i++ {
		switch c := e.body[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
		}
	}
	return quoted || depth > 0
}

// klogValue finds a key in `"message" key="value" key=value`. It steps over each quoted string, so that text inside one
// cannot pass for a key.
func (e *Entry) klogValue(key string) []byte {
	if len(e.body) == 0 || e.body[0] != '"' {
		return nil
	}
	_, pairs := cutQuoted(e.body)
	return e.pairValue(pairs, key)
}

func (e *Entry) pairValue(pairs []byte, key string) []byte {
	for {
		name, rest, ok := bytes.Cut(bytes.TrimLeft(pairs, " "), []byte("="))
		if !ok || len(rest) == 0 {
			return nil
		}
		var value []byte
		switch rest[0] {
		case '"':
			value, pairs = cutQuoted(rest)
			if string(name) == key {
				return e.unescape(value)
			}
		case '<':
			value, pairs = bytes.TrimLeft(rest[1:], " \t"), nil
		default:
			value, pairs, _ = bytes.Cut(rest, []byte(" "))
		}
		if string(name) == key {
			return value
		}
	}
}

// parseCapnslog reads "2026-01-02 03:04:05.325427 W | package: message".
func (e *Entry) parseCapnslog(line []byte) bool {
	stamp, rest, ok := CutStamp(line)
	if !ok || len(rest) < 5 || rest[0] != ' ' || string(rest[2:5]) != " | " || rest[1] < 'A' || rest[1] > 'Z' {
		return false
	}
	pkg, message, ok := bytes.Cut(rest[5:], []byte(": "))
	if ok {
		e.Format, e.Stamp, e.File, e.body, e.severity = Capnslog, stamp, pkg, message, rest[1]
	}
	return ok
}

// parseRaft reads "raft2026/01/02 03:04:05 INFO: message", which etcd 3.4 mixes into its capnslog.
func (e *Entry) parseRaft(line []byte) bool {
	const pkg = "raft"
	if !hasPrefix(line, pkg) {
		return false
	}
	stamp, rest, ok := CutStamp(line[len(pkg):])
	if !ok {
		return false
	}
	_, message, ok := bytes.Cut(rest, []byte(": "))
	if ok {
		e.Format, e.Stamp, e.File, e.body, e.severity = Capnslog, stamp, line[:len(pkg)], message, 0
	}
	return ok
}

const logrusStart = `time="`

// parseLogrus reads `time="2026-01-02T03:04:05+02:00" level=info msg="message" key=value`.
func (e *Entry) parseLogrus(line []byte) bool {
	if !hasPrefix(line, logrusStart) {
		return false
	}
	stamp, rest, ok := CutStamp(line[len(logrusStart):])
	if !ok || !hasPrefix(rest, `" level=`) {
		return false
	}
	e.Format, e.Stamp, e.File, e.body = Logrus, stamp, nil, line
	return true
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}
