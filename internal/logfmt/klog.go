package logfmt

import (
	"bytes"
	"time"
)

const (
	// klogStampLength is the length of "I0102 03:04:05.678901".
	klogStampLength = 21
	// maxCallerLength bounds the search for the end of "file.go:123] ".
	maxCallerLength = 100
)

// parseKlog reads "I0102 03:04:05.678901       1 file.go:123] message". The padding may have been collapsed.
func (e *Entry) parseKlog(line []byte) bool {
	if !e.Stamp.parseKlog(line) {
		return false
	}
	i := klogStampLength
	for i < len(line) && line[i] == ' ' {
		i++
	}
	pid := i
	for i < len(line) && isDigit(line[i]) {
		i++
	}
	if i == pid || i == len(line) || line[i] != ' ' {
		return false
	}
	caller := line[i+1:]
	end := bytes.IndexByte(caller[:min(len(caller), maxCallerLength)], ']')
	colon := end - 1
	for colon > 0 && isDigit(caller[colon]) {
		colon--
	}
	if colon <= 0 || caller[colon] != ':' {
		return false
	}
	e.Format, e.File, e.body = Klog, caller[:colon], caller[min(end+2, len(caller)):]
	return true
}

func (s *Stamp) parseKlog(line []byte) bool {
	if len(line) <= klogStampLength || line[5] != ' ' || line[14] != '.' || line[klogStampLength] != ' ' {
		return false
	}
	month, day := twoDigits(line[1], line[2]), twoDigits(line[3], line[4])
	a, b, c := twoDigits(line[15], line[16]), twoDigits(line[17], line[18]), twoDigits(line[19], line[20])
	clock, ok := wholeSeconds(line[6:14])
	if !ok || a|b|c < 0 || !validDate(month, day) {
		return false
	}
	s.Year, s.Month, s.Day, s.Zone, s.Zoned = 0, month, day, 0, false
	s.Clock = clock + time.Duration(a*10000+b*100+c)*time.Microsecond
	return true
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
			if value, pairs = cutQuoted(rest); string(name) == key {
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
	stamp, rest, ok := cutStamp(line)
	if !ok || len(rest) < 5 || rest[0] != ' ' || string(rest[2:5]) != " | " || rest[1] < 'A' || rest[1] > 'Z' {
		return false
	}
	pkg, message, ok := bytes.Cut(rest[5:], []byte(": "))
	if ok {
		e.Format, e.Stamp, e.File, e.body = Capnslog, stamp, pkg, message
	}
	return ok
}

// parseRaft reads "raft2026/01/02 03:04:05 INFO: message", which etcd 3.4 mixes into its capnslog.
func (e *Entry) parseRaft(line []byte) bool {
	const pkg = "raft"
	if !hasPrefix(line, pkg) {
		return false
	}
	stamp, rest, ok := cutStamp(line[len(pkg):])
	if !ok {
		return false
	}
	_, message, ok := bytes.Cut(rest, []byte(": "))
	if ok {
		e.Format, e.Stamp, e.File, e.body = Capnslog, stamp, line[:len(pkg)], message
	}
	return ok
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}
