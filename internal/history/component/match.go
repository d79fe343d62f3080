package component

import "github.com/bootreport/bootreport/api/v1alpha1"

// Match reports whether name fits glob, in which * stands for any run of characters, slashes and dots included, and ?
// for any one. Kubernetes names are ASCII, so it compares bytes.
func Match(glob, name string) bool {
	// Going back to the latest star is enough, which keeps a glob with many stars from taking exponential time.
	g, n, star, resume := 0, 0, -1, 0
	for n < len(name) {
		switch {
		case g < len(glob) && glob[g] == '*':
			star, resume = g, n
			g++
		case g < len(glob) && (glob[g] == '?' || glob[g] == name[n]):
			g++
			n++
		case star >= 0:
			resume++
			g, n = star+1, resume
		default:
			return false
		}
	}
	for g < len(glob) && glob[g] == '*' {
		g++
	}
	return g == len(glob)
}

// MatchWebhook reports whether a glob, such as an entry of webhooks.expected, fits a webhook's name, its configuration's
// name or its Service.
func MatchWebhook(glob string, w *v1alpha1.Webhook) bool {
	return Match(glob, w.Name) || (w.Configuration != "" && Match(glob, w.Configuration)) || (w.Service != "" && Match(glob, w.Service))
}

func matchAny(globs []string, name string) bool {
	for _, glob := range globs {
		if Match(glob, name) {
			return true
		}
	}
	return false
}
