package finding

import "strings"

// givenAdvice is the advice that one list has given so far, so that later entries can refer to it and need not repeat it.
type givenAdvice []advicePattern

// advicePattern is the advice of an entry, without its subject.
type advicePattern struct{ pattern, entry string }

// add takes an entry's advice about a subject, which may be empty. If an earlier entry has said all of it, of whatever
// subject, it returns the name of that entry. An entry with no name is never referred to.
func (g *givenAdvice) add(entry, advice, subject string) (earlier string, isRepeat bool) {
	pattern := advice
	if subject != "" {
		pattern = strings.ReplaceAll(advice, subject, "")
	}
	if pattern == "" {
		return "", false
	}
	for _, given := range *g {
		if strings.Contains(given.pattern, pattern) {
			return given.entry, true
		}
	}
	if entry != "" {
		*g = append(*g, advicePattern{pattern, entry})
	}
	return "", false
}

func sameFixAs(entry string) string { return "The same fix as for " + entry + "." }
