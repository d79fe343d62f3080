package logfmt

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
)

// The JSON here is scanned in place and only as far as needed. encoding/json would validate and copy every line of a
// log in which one in a hundred matters, and would give nothing for a line that has lost its end.

// parseJSON reads a record of klog's JSON format or of zap's. Only zap has a level.
func (e *Entry) parseJSON(line []byte) bool {
	format := KlogJSON
	var ts, caller []byte
	for rest := line[1:]; ts == nil || caller == nil; {
		var key, value []byte
		key, value, rest = nextMember(rest)
		if value == nil {
			return false
		}
		switch string(key) {
		case "ts":
			ts = value
		case "caller":
			caller = stringBody(value)
		case "level":
			format = Zap
		}
	}
	stamp, ok := ParseTime(bytes.Trim(ts, `"`))
	if !ok {
		return false
	}
	if colon := bytes.LastIndexByte(caller, ':'); colon >= 0 {
		caller = caller[:colon]
	}
	e.Format, e.Stamp, e.File, e.body = format, stamp, caller[bytes.LastIndexByte(caller, '/')+1:], line
	return true
}

// member returns the raw value of a key of a JSON object, or nil.
func member(object []byte, key string) []byte {
	if len(object) == 0 {
		return nil
	}
	for rest := object[1:]; ; {
		var name, value []byte
		name, value, rest = nextMember(rest)
		if value == nil || string(name) == key {
			return value
		}
	}
}

// nextMember takes one key and raw value from the inside of an object. The value is nil at the end.
func nextMember(text []byte) (key, value, rest []byte) {
	text = skipPunctuation(text, ',')
	if len(text) == 0 || text[0] != '"' {
		return nil, nil, nil
	}
	key, text = cutQuoted(text)
	text = skipPunctuation(text, ':')
	end := valueLength(text)
	if end == 0 {
		return nil, nil, nil
	}
	return key, text[:end], text[end:]
}

func skipPunctuation(text []byte, mark byte) []byte {
	for len(text) > 0 && (text[0] == mark || text[0] <= ' ') {
		text = text[1:]
	}
	return text
}

func valueLength(text []byte) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			_, rest := cutQuoted(text[i:])
			i = len(text) - len(rest) - 1
			if depth == 0 {
				return i + 1
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth == 0 {
				return i
			}
			depth--
			if depth == 0 {
				return i + 1
			}
		case ',', ' ', '\n', '\r':
			if depth == 0 {
				return i
			}
		}
	}
	return len(text)
}

// cutQuoted takes the string, still escaped, that text begins with. One that is not closed runs to the end.
func cutQuoted(text []byte) (quoted, rest []byte) {
	for i := 1; ; i++ {
		next := bytes.IndexByte(text[i:], '"')
		if next < 0 {
			return text[1:], nil
		}
		i += next
		slashes := 0
		for text[i-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return text[1:i], text[i+1:]
		}
	}
}

// stringBody strips the quotes from a raw JSON string. It returns nil for any other value.
func stringBody(value []byte) []byte {
	if len(value) < 2 || value[0] != '"' {
		return nil
	}
	return bytes.TrimSuffix(value[1:], []byte(`"`))
}

// appendUnescaped resolves the escapes of a JSON or Go string. One that it does not know stays as it is.
func appendUnescaped(out, text []byte) []byte {
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 || i == len(text)-1 {
			return append(out, text...)
		}
		out = append(out, text[:i]...)
		escape := text[i+1]
		text = text[i+2:]
		switch escape {
		case '"', '\\', '/':
			out = append(out, escape)
		case 'n':
			out = append(out, '\n')
		case 'r':
			out = append(out, '\r')
		case 't':
			out = append(out, '\t')
		case 'b':
			out = append(out, '\b')
		case 'f':
			out = append(out, '\f')
		case 'u':
			var r rune
			r, text = cutCodePoint(text)
			out = utf8.AppendRune(out, r)
		default:
			out = append(out, '\\', escape)
		}
	}
}

// cutCodePoint reads what follows \u.
func cutCodePoint(text []byte) (rune, []byte) {
	r, ok := hex4(text)
	if !ok {
		return utf8.RuneError, text
	}
	text = text[4:]
	if utf16.IsSurrogate(r) && hasPrefix(text, `\u`) {
		if low, ok := hex4(text[2:]); ok && utf16.IsSurrogate(low) {
			return utf16.DecodeRune(r, low), text[6:]
		}
	}
	return r, text
}

func hex4(text []byte) (r rune, ok bool) {
	if len(text) < 4 {
		return 0, false
	}
	for _, c := range text[:4] {
		switch lower := c | 0x20; {
		case isDigit(c):
			r = r<<4 | rune(c-'0')
		case 'a' <= lower && lower <= 'f':
			r = r<<4 | rune(lower-'a'+10)
		default:
			return 0, false
		}
	}
	return r, true
}
