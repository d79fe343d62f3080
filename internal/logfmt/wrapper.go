package logfmt

import "bytes"

// Line is a line of a log, and what was wrapped around it.
type Line struct {
	// Text is what the process wrote.
	Text []byte
	// Several is true if that is more than one line, as it can be in a JSON wrapper.
	Several bool
	Source  Source
	// Stamp is the wrapper's time. Its year is 0 if there is none.
	Stamp Stamp
	// Prompt is true if the stamp was taken as the line was written. A CI job's is when it printed an old log.
	Prompt bool
	// Partial is true for a fragment, which the next line continues.
	Partial bool
}

// Source is what a wrapper says about who wrote a line. Any of it may be missing.
type Source struct {
	Pod, Container []byte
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
func (u *Unwrapper) Unwrap(raw []byte) *Line {
	u.line, u.entry.decoded = Line{Text: raw}, u.entry.decoded[:0]
	if Bare(raw) {
		return &u.line
	}
	raw = u.stripColours(bytes.TrimLeft(raw, "\x00\ufeff"))
	u.line.Text = raw
	if hasPrefix(raw, "{") {
		u.envelope(raw)
	} else {
		u.prefixes(raw)
	}
	return &u.line
}

// Bare reports cheaply that a line has no wrapper, so that a caller may skip Unwrap.
func Bare(line []byte) bool { return len(line) == 0 || line[0] == '\t' || beginsPayload(line) }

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
	case '{', 'r':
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
		if rest, ok := u.knownPrefix(text); ok {
			if u.runtimeTag(rest) {
				return
			}
			if len(words) == 0 {
				u.line.Text = rest
			}
			text, host = rest, len(words)
			continue
		}
		if u.logrus(text) {
			return
		}
		word, rest, ok := cutWord(text)
		if !ok {
			break
		}
		if host >= 0 && len(words) > host && isSyslogTag(words[host:], word) {
			u.syslog(words[len(words)-1], word, text[min(len(word)+1, len(text)):])
			return
		}
		if _, after, isClock := CutClock(word); isClock && len(after) == 0 {
			host = len(words) + 1
		}
		words, text = append(words, word), rest
	}
	if len(u.label) > 0 && bytes.HasPrefix(u.line.Text, u.label) {
		u.line.Text = u.line.Text[len(u.label):]
		u.nameSource(bytes.Fields(u.label))
	}
}

// knownPrefix takes a stamp, or the "[pod/NAME/CONTAINER] " of kubectl logs --prefix.
func (u *Unwrapper) knownPrefix(text []byte) (rest []byte, ok bool) {
	if hasPrefix(text, "[pod/") {
		source, rest, ok := bytes.Cut(text[len("[pod/"):], []byte("]"))
		if ok {
			u.line.Source.Pod, u.line.Source.Container, _ = bytes.Cut(source, []byte("/"))
		}
		return skipByte(rest, ' '), ok
	}
	text = skipByte(text, '[')
	stamp, rest, ok := cutStamp(text)
	if !ok {
		return nil, false
	}
	// Only the kubelet writes nine decimals.
	const kubeletStamp = len("2026-01-02T03:04:05.678950123Z")
	length := len(text) - len(rest)
	if rest = skipByte(rest, ']'); len(rest) > 0 && rest[0] != ' ' && rest[0] != '\t' {
		return nil, false
	}
	u.line.Stamp, u.line.Prompt = stamp, stamp.Zoned && length >= kubeletStamp && isDigit(text[kubeletStamp-2]) && isDigit(text[kubeletStamp-4])
	return rest[min(1, len(rest)):], true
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
	program, _, _ := bytes.Cut(tag[:len(tag)-1], []byte("["))
	u.line.Source.Host, u.line.Source.Program = host, program
	u.line.Text, u.line.Prompt = text, u.line.Stamp.Zoned
	u.logrus(text)
}

// logrus takes k0s's `time="..." level=info msg="..." component=kube-apiserver`.
func (u *Unwrapper) logrus(text []byte) bool {
	if !hasPrefix(text, `time="`) {
		return false
	}
	component := u.entry.pairValue(text, "component")
	if component == nil {
		return false
	}
	if stamp, _, ok := cutStamp(text[len(`time="`):]); ok && !u.line.Prompt {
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

// stripColours removes ANSI escape sequences.
func (u *Unwrapper) stripColours(text []byte) []byte {
	const escape = 0x1b
	i := bytes.IndexByte(text, escape)
	if i < 0 {
		return text
	}
	u.plain = u.plain[:0]
	for ; i >= 0; i = bytes.IndexByte(text, escape) {
		u.plain = append(u.plain, text[:i]...)
		text = skipByte(text[i+1:], '[')
		for len(text) > 0 && text[0] >= '0' && text[0] <= '?' {
			text = text[1:]
		}
		text = text[min(1, len(text)):]
	}
	u.plain = append(u.plain, text...)
	return u.plain
}

func skipByte(text []byte, c byte) []byte {
	if len(text) > 0 && text[0] == c {
		return text[1:]
	}
	return text
}
