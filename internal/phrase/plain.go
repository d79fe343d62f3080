package phrase

import (
	"strings"
	"unicode"
)

// Plain makes text from a cluster or a file fit for a status: it returns a copy of at most limit bytes, with a space for
// whatever is not printable. A part of a message that was no copy would keep the whole of it in memory.
func Plain(text string, limit int) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit-len("...")], "") + "..."
	}
	return strings.Clone(text)
}
