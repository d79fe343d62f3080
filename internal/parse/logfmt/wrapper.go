package logfmt

import (
	"bytes"
	"time"
	"unicode/utf8"
)

// Line is a line of a log, and what was wrapped around it.
type Line struct {
	// Text is what the process wrote.
	Text []byte
	// Several is true if that is more than one line, as it can be in a JSON wrapper.
	Several bool
	Source  Source
	// Stamp is the wrapper's time. Its year is 0 if there is none, and its month is 0 if only the year is known.
	Stamp Stamp
	// SyslogClock is the time of day in a syslog prefix, whose date may be in any language.
	SyslogClock time.Duration
	// PID is the process ID in a syslog prefix, or 0.
	PID int
	// Prompt is true if the stamp was taken as the line was written. A CI job's is when it printed an old log.
	Prompt bool
	// Partial is true for a fragment, which the next line continues.
	Partial bool
	// Audit is true if Text is an audit event in any vendor's JSON.
	Audit bool
}

// Source is what a wrapper says about who wrote a line. Any of it may be missing.
type Source struct {
	Namespace, Pod, Container []byte
	// Program is a syslog identifier, or the name of a log stream.
	Host, Program []byte
}

// Unwrapper takes off what kubectl, container runtimes, journald and log collectors put around each line.
type Unwrapper struct {
	line Line
	// label is the last prefix that was known only by the record after it. The record's further lines repeat it.
	label []byte
	// plain holds a line without its colours, and entry's buffer what has been unescaped.
	plain []byte
	entry Entry
}

// maxPrefixWords is more than any wrapper has.
const maxPrefixWords = 12

// Unwrap returns what a line holds. A line that is not wrapped is its own text.
func (u *Unwrapper) Unwrap(raw []byte) *Line { return u.UnwrapRow(&Line{Text: raw}) }

// UnwrapRow is Unwrap for the text in a row of an export, which a collector may have taken with its prefix.
func (u *Unwrapper) UnwrapRow(row *Line) *Line {
	u.line, u.entry.decoded = *row, u.entry.decoded[:0]
	if !Bare(row.Text) {
		text := row.Text
		if text[0] == 0 || text[0] >= utf8.RuneSelf { // TrimLeft is slow even if it finds nothing.
			text = bytes.TrimLeft(text, "\x00\ufeff")
		}
		u.line.Text = WithoutColours(&u.plain, text)
		u.prefixes(u.line.Text)
	}
	return &u.line
}

// HoldsLog reports whether text is a line of a log, perhaps behind a prefix.
func (u *Unwrapper) HoldsLog(text []byte) bool {
	text = u.Unwrap(text).Text
	return beginsPayload(text) || new(Entry).parseLogrus(text)
}

// Bare reports cheaply that a line has no wrapper, so that a caller may skip Unwrap.
func Bare(line []byte) bool { return len(line) == 0 || line[0] == '\t' || beginsPayload(line) }

// IsContinuation reports whether a line is a further line of a trace, a stack or a value. Most lines of a busy log are.
func IsContinuation(line []byte) bool { return hasPrefix(line, "Trace[") || hasPrefix(line, "\t") }

// AuditStart is how kube-apiserver begins each line of its audit log.
const AuditStart = `{"kind":"Event","apiVersion":"audit.k8s.io/`

// beginsPayload is a cheap test for the text of a log. Whatever follows that is never taken for a wrapper.
func beginsPayload(text []byte) bool {
	const shortest = len(`{"ts":1,`)
	if len(text) < shortest {
		return false
	}
	switch text[0] {
	case 'I', 'W', 'E', 'F':
		return isDigit(text[1]) && isDigit(text[4]) && text[5] == ' ' && isDigit(text[6])
	case 'T':
		return hasPrefix(text, "Trace[")
	case '2':
		// Only capnslog has a bar here.
		const bar = len("2026-01-02 03:04:05.325427 W ")
		return len(text) > bar && text[bar] == '|' && text[bar-3] == ' ' && startsLine(text)
	case '{':
		return startsLine(text) || hasPrefix(text, AuditStart)
	case 'r':
		return startsLine(text)
	}
	return false
}

// prefixes takes the words off the front of a line. Stamps and the forms of kubectl, CRI and syslog are known by their
// shape. Any other word is a prefix only if a record follows.
func (u *Unwrapper) prefixes(text []byte) {
	var buffer [maxPrefixWords][]byte
	// host is where among the words syslog would name its host: just after the time.
	words, host := buffer[:0], -1
	for range maxPrefixWords {
		if beginsPayload(text) {
			u.labelled(words, text)
			return
		}
		if mayBeginKnownPrefix(text) {
			if rest, ok := u.knownPrefix(text); ok {
				if u.runtimeTag(rest) {
					return
				}
				if len(words) == 0 {
					u.line.Text = rest
				}
				text, host = rest, len(words)
				u.line.SyslogClock = u.line.Stamp.Clock
				continue
			}
		}
		if u.logrus(text) {
			return
		}
		if isProse(text) {
			break
		}
		word, rest, ok := cutWord(text)
		if !ok {
			break
		}
		if host >= 0 && len(words) > host && isSyslogTag(words[host:], word) {
			u.syslog(words[len(words)-1], word, text[min(len(word)+1, len(text)):])
			return
		}
		if clock, after, isClock := CutClock(word); isClock && len(after) == 0 {
			host, u.line.SyslogClock = len(words)+1, clock
		}
		words, text = append(words, word), rest
	}
	if len(u.label) > 0 && bytes.HasPrefix(u.line.Text, u.label) {
		u.line.Text = u.line.Text[len(u.label):]
		u.nameSource(bytes.Fields(u.label))
	}
}

// isProse spares most lines of a CI job's log the search word by word. Each record, time and syslog tag has a colon, and the other
// prefixes have a bracket or a brace.
func isProse(text []byte) bool {
	return bytes.IndexByte(text, ':') < 0 && bytes.IndexByte(text, '[') < 0 && bytes.IndexByte(text, '{') < 0
}

func mayBeginKnownPrefix(text []byte) bool {
	return len(text) > 0 && (isDigit(text[0]) || text[0] == '[' || text[0] == '{')
}

// knownPrefix takes a stamp, logcli's labels, or the "[pod/NAME/CONTAINER] " of kubectl logs --prefix.
func (u *Unwrapper) knownPrefix(text []byte) (rest []byte, ok bool) {
	if hasPrefix(text, "{") {
		return u.labels(text[1:])
	}
	if hasPrefix(text, "[pod/") {
		source, rest, ok := bytes.Cut(text[len("[pod/"):], []byte("]"))
		if ok {
			u.line.Source.Pod, u.line.Source.Container, _ = bytes.Cut(source, []byte("/"))
		}
		return skipByte(rest, ' '), ok
	}
	text = skipByte(text, '[')
	stamp, rest, ok := CutStamp(text)
	if !ok {
		return nil, false
	}
	// Only the kubelet writes nine decimals.
	const kubeletStamp = len("2026-01-02T03:04:05.678950123Z")
	length := len(text) - len(rest)
	rest = skipByte(rest, ']')
	if len(rest) > 0 && rest[0] != ' ' && rest[0] != '\t' {
		return nil, false
	}
	u.line.Stamp, u.line.Prompt = stamp, stamp.Zoned && length >= kubeletStamp && isDigit(text[kubeletStamp-2]) && isDigit(text[kubeletStamp-4])
	return rest[min(1, len(rest)):], true
}

// labels takes the rest of `{container="kube-apiserver", pod="a"} `. logcli puts it after its stamp, leaves out the labels
// that all lines share, and pads it with spaces.
func (u *Unwrapper) labels(text []byte) (rest []byte, ok bool) {
	if u.line.Stamp.Year == 0 {
		return nil, false
	}
	source := u.line.Source
	for !hasPrefix(text, "}") {
		name, value, found := bytes.Cut(text, []byte("="))
		if !found || !hasPrefix(value, `"`) || bytes.ContainsAny(name, `" `) {
			return nil, false
		}
		value, text = cutQuoted(value)
		text = bytes.TrimLeft(text, ", ")
		switch string(name) {
		case "namespace":
			source.Namespace = value
		case "pod":
			source.Pod = value
		case "container":
			source.Container = value
		}
	}
	u.line.Source, u.line.Prompt = source, u.line.Stamp.Zoned
	return bytes.TrimLeft(text[1:], " "), true
}

// runtimeTag takes the "stderr F " of a CRI log file. P in place of F marks a fragment.
func (u *Unwrapper) runtimeTag(text []byte) bool {
	const length = len("stderr F")
	if len(text) < length || (!hasPrefix(text, "stderr ") && !hasPrefix(text, "stdout ")) || (text[length-1] != 'F' && text[length-1] != 'P') {
		return false
	}
	u.line.Text, u.line.Partial, u.line.Prompt = skipByte(text[length:], ' '), text[length-1] == 'P', u.line.Stamp.Zoned
	return true
}

// isSyslogTag reports whether a word is "program:" or "program[pid]:", given the words between it and the time. Only
// the second form is sure enough to allow for the name of a zone among them.
func isSyslogTag(before [][]byte, word []byte) bool {
	if bytes.HasSuffix(word, []byte("]:")) {
		return len(before) <= 2
	}
	first := before[0][0]
	return len(before) == 1 && word[len(word)-1] == ':' && ((first|0x20)-'a' < 26 || isDigit(first))
}

// syslog takes "host program[pid]: ".
func (u *Unwrapper) syslog(host, tag, text []byte) {
	program, id, _ := bytes.Cut(tag[:len(tag)-1], []byte("["))
	pid, _, _ := CutNumber(id)
	u.line.PID = int(pid)
	u.line.Source.Host, u.line.Source.Program = host, program
	u.line.Text, u.line.Prompt = text, u.line.Stamp.Zoned
	if beginsPayload(text) || u.logrus(text) {
		return
	}
	// MicroShift names the component before each line. It guesses that name, so all stay in one log, as in k3s.
	if hasPrefix(program, "microshift") {
		if _, rest, ok := cutWord(text); ok && beginsPayload(rest) {
			u.line.Text = rest
		}
	}
}

// logrus takes k0s's `time="..." level=info msg="..." component=kube-apiserver`.
func (u *Unwrapper) logrus(text []byte) bool {
	if !hasPrefix(text, logrusStart) {
		return false
	}
	component := u.entry.pairValue(text, "component")
	if component == nil {
		return false
	}
	if stamp, _, ok := CutStamp(text[len(logrusStart):]); ok && !u.line.Prompt {
		u.line.Stamp, u.line.Prompt = stamp, stamp.Zoned
	}
	u.line.Source.Program, u.line.Text = component, u.entry.pairValue(text, "msg")
	return true
}

// cutWord takes a word and the white space after it. The "file:12:" of grep is a word too. A line's own text is told
// from a prefix by a quote, or by the tab with which klog indents a value.
func cutWord(text []byte) (word, rest []byte, ok bool) {
	const maxWord = 256
	end := 0
	for ; end < len(text) && text[end] != ' ' && text[end] != '\t'; end++ {
		if text[end] == '"' || end == maxWord {
			return nil, nil, false
		}
		if text[end] == ':' && beginsPayload(text[end+1:]) {
			return text[:end], text[end+1:], end > 0
		}
	}
	if end > 0 {
		return text[:end], bytes.TrimLeft(text[min(end+1, len(text)):], " "), true
	}
	// An indented line, as in a Markdown block.
	rest = bytes.TrimLeft(text, " ")
	return text[:len(text)-len(rest)], rest, len(rest) < len(text)
}

// labelled accepts the words before a record as its prefix.
func (u *Unwrapper) labelled(words [][]byte, text []byte) {
	if len(words) > 0 {
		u.label = append(u.label[:0], u.line.Text[:len(u.line.Text)-len(text)]...)
		u.nameSource(words)
	}
	u.line.Text = text
}

// nameSource finds stern's "pod container", or the name of a cloud's log stream, among the words of a prefix.
func (u *Unwrapper) nameSource(words [][]byte) {
	if n := len(words); n >= 2 && len(u.line.Source.Pod) == 0 && isObjectName(words[n-2]) && isObjectName(words[n-1]) {
		pod, container := words[n-2], words[n-1]
		if string(container) == "kube-apiserver" || (len(pod) > len(container) && bytes.Contains(pod, container)) {
			u.line.Source.Pod, u.line.Source.Container = pod, container
			return
		}
		if n <= 3 {
			u.line.Source.Program = pod
		}
	}
	for _, word := range words {
		if hasPrefix(word, "kube-") || hasPrefix(word, "etcd") {
			u.line.Source.Program, _, _ = bytes.Cut(word, []byte(":"))
		}
	}
}

func isObjectName(word []byte) bool {
	for _, c := range word {
		if (c < 'a' || c > 'z') && !isDigit(c) && c != '-' && c != '.' {
			return false
		}
	}
	return !isDigit(word[0])
}

// WithoutColours removes ANSI escape sequences. If there are any, the result is in buffer.
func WithoutColours(buffer *[]byte, text []byte) []byte {
	const escape = 0x1b
	i := bytes.IndexByte(text, escape)
	if i < 0 {
		return text
	}
	plain := (*buffer)[:0]
	for ; i >= 0; i = bytes.IndexByte(text, escape) {
		plain = append(plain, text[:i]...)
		text = skipByte(text[i+1:], '[')
		for len(text) > 0 && text[0] >= '0' && text[0] <= '?' {
			text = text[1:]
		}
		text = text[min(1, len(text)):]
	}
	plain = append(plain, text...)
	*buffer = plain
	return plain
}

func skipByte(text []byte, c byte) []byte {
	if len(text) > 0 && text[0] == c {
		return text[1:]
	}
	return text
}
