package phrase

import (
	"regexp"
	"strings"
)

var (
	// mayHoldCredentials has a user, a query, or an end that was cut off. A password from a file may end in a line break.
	mayHoldCredentials = regexp.MustCompile(`\S+:\S+\s+@\S+|(?:User )?\S*(?:[@?]|\.\.\.)\S*`)
	digest             = regexp.MustCompile(`^@(?:sha\d+|blake3):[0-9a-f]`)
	hostAndPath        = regexp.MustCompile(`^@[\w.-]+(?::\d+)?/`)
	// query needs a value unless it follows a scheme, because ? is also a wildcard.
	query = regexp.MustCompile(`(://[^?]*)\?.+|\?.*=.*`)
	// cutPassword is the beginning of a name whose password was so long that the @ is no longer there.
	cutPassword = regexp.MustCompile(`^(\w+://)?[^/:@]+:\d*[^\d/@][^@]{80,}$`)
	// badPort is how Go's URL parser quotes a password that has a slash in it.
	badPort = regexp.MustCompile(`invalid port \\?":[^"]*"`)

	// imageReference is the grammar of github.com/distribution/reference: a host, a path, a tag and a digest.
	imageReference = regexp.MustCompile(`^(?:(?:[a-zA-Z0-9][a-zA-Z0-9.-]*|\[[0-9a-fA-F:]+\])(?::\d+)?/)?` +
		`[a-z0-9]+(?:(?:[./]|__?|-+)[a-z0-9]+)*(?::\w[\w.-]{0,127})?(?:@(?:sha\d+|blake3):[0-9a-f]{32,})?$`)
	// quotedImage is how a kubelet or a runtime names an image, also within another quotation, and the rest of that line.
	quotedImage = regexp.MustCompile(`(\bimage(?: name| tag| reference)? )(?:"((?:\\.|[^"\\])+)"|\\+"(.+?)\\+").*`)
	// unpulledImage is our own wording, in which earlier versions saved an image's name as it was.
	unpulledImage = regexp.MustCompile(`(?:\S+:\S+\s+@|[^\s("])\S*[^\s.] cannot be pulled`)
)

// Image returns what parses as an image reference, after any user and password. Any part of another name may be a token.
func Image(name string) string {
	at := lastUserEnd(name)
	// After a ? or a #, the @ may be within a token.
	if reference := name[at+1:]; imageReference.MatchString(reference) && !strings.ContainsAny(name[:at+1], "?#") {
		return reference
	}
	return "an invalid image name"
}

// WithoutCredentials removes the user, the password and the query from each URL and image name in a text, with or without
// a scheme. A digest stays. A password may hold any character, so where a word can be read in two ways, more of it goes.
func WithoutCredentials(text string) string {
	const unpulled = " cannot be pulled"
	if strings.Contains(text, "image ") {
		text = quotedImage.ReplaceAllStringFunc(text, withoutInvalidImage)
	}
	if strings.Contains(text, unpulled) {
		text = unpulledImage.ReplaceAllStringFunc(text, func(found string) string { return Image(strings.TrimSuffix(found, unpulled)) + unpulled })
	}
	return withoutURLCredentials(text)
}

// withoutInvalidImage ends a line at the first name that is no image reference. The error after it repeats parts of the name.
func withoutInvalidImage(line string) string {
	for from := 0; ; {
		found := quotedImage.FindStringSubmatchIndex(line[from:])
		if found == nil {
			return line
		}
		// The name is in one of two groups, and the other has the index -1.
		start, end := from+max(found[4], found[6]), from+max(found[5], found[7])
		if image := Image(line[start:end]); image != line[start:end] {
			return line[:from+found[3]] + "(" + image + ")"
		}
		from = end
	}
}

func withoutURLCredentials(text string) string {
	if strings.Contains(text, "invalid port ") {
		text = badPort.ReplaceAllString(text, "invalid port")
	}
	if !strings.ContainsAny(text, "@?") && !strings.Contains(text, "...") {
		return text
	}
	return mayHoldCredentials.ReplaceAllStringFunc(text, func(word string) string {
		// The apiserver names a user in its refusals, and oidc:ada@example.com is no password.
		if strings.HasPrefix(word, `User "`) && !strings.Contains(word, "/") {
			return word
		}
		address := strings.TrimRight(word, `"'\:;,.)]>`+"`")
		end := word[len(address):]
		if found := cutPassword.FindStringSubmatch(address); found != nil && strings.HasPrefix(end, "...") {
			return found[1] + end
		}
		return query.ReplaceAllString(withoutUser(address), "$1") + end
	})
}

// lastUserEnd returns the index of the last @ that begins no digest, or -1.
func lastUserEnd(address string) int {
	at := strings.LastIndexByte(address, '@')
	for at >= 0 && digest.MatchString(address[at:]) {
		at = strings.LastIndexByte(address[:at], '@')
	}
	return at
}

// withoutUser removes all from the beginning of the user to its end.
func withoutUser(address string) string {
	at := lastUserEnd(address)
	if at < 0 {
		return address
	}
	first, rest, hasColon := strings.Cut(address[:at], ":")
	start := strings.LastIndexAny(first, ` "'(<[=,/`+"`") + 1
	switch user, hasScheme := strings.CutPrefix(rest, "//"); {
	case hasScheme && strings.Contains(user, "/") && !strings.Contains(user, ":"):
		return address // The @ is in the path or the query.
	case hasScheme:
		start = len(first) + len("://")
	case !hasColon && !hostAndPath.MatchString(address[at:]):
		return address // An email address, or git@host:path.
	}
	if strings.Contains(address[:at], "?") {
		return address[:start] // Either the password has a ?, or the query has an @.
	}
	return address[:start] + address[at+1:]
}
