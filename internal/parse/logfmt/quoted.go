package logfmt

import (
	"bytes"
	"strconv"
	"unicode/utf8"
)

// The text formats quote a string as Go does. strconv.Unquote would allocate, and refuse a string that has lost its end.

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

// unescape resolves the escapes in what cutQuoted took. One that is not valid stays as it is.
func (e *Entry) unescape(text []byte) []byte {
	i := bytes.IndexByte(text, '\\')
	if i < 0 {
		return text
	}
	start := len(e.decoded)
	for ; i >= 0; i = bytes.IndexByte(text, '\\') {
		const longest = len(`\U0010ffff`)
		escape := string(text[i:min(i+longest, len(text))])
		r, multibyte, tail, err := strconv.UnquoteChar(escape, '"')
		if err != nil {
			r, tail = '\\', escape[1:]
		}
		e.decoded = append(e.decoded, text[:i]...)
		if multibyte {
			e.decoded = utf8.AppendRune(e.decoded, r)
		} else {
			e.decoded = append(e.decoded, byte(r))
		}
		text = text[i+len(escape)-len(tail):]
	}
	e.decoded = append(e.decoded, text...)
	return e.decoded[start:]
}
