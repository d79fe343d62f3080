package signal

import (
	"bytes"
	"slices"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// ValidName reports whether text is fit to be kept as the name of an object, a group or a kind.
func ValidName[T string | []byte](text T) bool {
	for _, c := range []byte(text) {
		letter := (c|0x20)-'a' < 26
		if !letter && c-'0' > 9 && c != '.' && c != '-' && c != '_' {
			return false
		}
	}
	return len(text) > 0 && len(text) <= v1alpha1.MaxNameLength
}

// Namespaced returns namespace/name, or nothing if either is not a name.
func Namespaced[T string | []byte](namespace, name T) string {
	if !ValidName(namespace) || !ValidName(name) || len(namespace)+len(name) >= v1alpha1.MaxNameLength {
		return ""
	}
	return string(namespace) + "/" + string(name)
}

// These are package bytes' functions for constant strings, in forms that the compiler inlines.

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func hasSuffix(text []byte, suffix string) bool {
	return len(text) >= len(suffix) && string(text[len(text)-len(suffix):]) == suffix
}

func cutPrefix(text []byte, prefix string) ([]byte, bool) {
	if !hasPrefix(text, prefix) {
		return text, false
	}
	return text[len(prefix):], true
}

func cutSuffix(text []byte, suffix string) ([]byte, bool) {
	if !hasSuffix(text, suffix) {
		return text, false
	}
	return text[:len(text)-len(suffix)], true
}

func trimSpace(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	for len(text) > 0 && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}

func cutByte(text []byte, separator byte) (before, after []byte, found bool) {
	if i := bytes.IndexByte(text, separator); i >= 0 {
		return text[:i], text[i+1:], true
	}
	return text, nil, false
}

func cut(text []byte, separator string) (before, after []byte, found bool) {
	return bytes.Cut(text, []byte(separator))
}

func contains(text []byte, part string) bool { return bytes.Contains(text, []byte(part)) }

func containsAny(text []byte, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return contains(text, part) })
}
