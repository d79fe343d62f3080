package component

import (
	"slices"
	"strings"
)

// role reports whether a word says what part something plays, and not what it is a part of.
func role(word string) bool {
	switch word {
	case "admission", "agent", "api", "apiserver", "backend", "cfg", "config", "configuration", "controller",
		"controllers", "conversion", "core", "crd", "crds", "frontend", "grpc", "headless", "health", "hl", "hook",
		"http", "https", "injector", "int", "internal", "manager", "metrics", "mutating", "mutation", "mutator",
		"operator", "operators", "primary", "public", "r", "replicas", "ro", "rw", "server", "service", "services",
		"svc", "system", "ui", "validating", "validation", "validator", "web", "webhook", "webhooks":
		return true
	}
	return false
}

// vague reports whether unrelated things often begin with this word.
func vague(word string) bool {
	switch word {
	case "app", "aws", "azure", "cloud", "cluster", "csi", "dev", "eks", "external", "gcp", "gke", "google", "k8s",
		"kube", "kubernetes", "local", "my", "network", "node", "open", "openshift", "prod", "staging", "test", "the":
		return true
	}
	return len(word) < 2 || role(word)
}

// shared reports whether a namespace or GitOps folder of this name usually holds unrelated things.
func shared(name string) bool {
	for word := range strings.SplitSeq(name, "-") {
		switch word {
		case "addons", "applications", "apps", "base", "bootstrap", "clusters", "common", "configs", "database",
			"databases", "default", "flux", "infra", "infrastructure", "ingress", "logging", "monitoring", "networking",
			"observability", "openstack", "platform", "production", "root", "security", "shared", "storage", "tools":
		default:
			if !vague(word) {
				return false
			}
		}
	}
	return true
}

// stem takes the roles off the end of a name: shop-controller-manager-metrics-service is shop.
func stem(name string) string {
	for name != "" {
		i := strings.LastIndexByte(name, '-')
		if !role(name[i+1:]) {
			break
		}
		name = name[:max(i, 0)]
	}
	return name
}

// hasWords reports whether words occurs in name, between hyphens or the ends.
func hasWords(name, words string) bool {
	for ok := true; ok; _, name, ok = strings.Cut(name, "-") {
		if startsWithWords(name, words) {
			return true
		}
	}
	return false
}

func startsWithWords(name, words string) bool {
	rest, ok := strings.CutPrefix(name, words)
	return ok && (rest == "" || rest[0] == '-')
}

// commonWords returns the words with which both names begin.
func commonWords(a, b string) string {
	for a != "" && !startsWithWords(b, a) {
		a = a[:max(strings.LastIndexByte(a, '-'), 0)]
	}
	return a
}

func squash(name string) string { return strings.ReplaceAll(name, "-", "") }

func bareDomain(label string) string {
	for _, affix := range []string{"project", "proj", "hq", "labs", "get"} {
		label = strings.TrimSuffix(strings.TrimPrefix(label, affix), affix)
	}
	return label
}

// tellingLabels returns the labels of an API group that could name a project, the domain first. There is at least one.
func tellingLabels(group string) []string {
	labels := strings.Split(group, ".")
	labels = slices.DeleteFunc(labels[:len(labels)-1], func(label string) bool {
		switch label {
		case "", "co", "com", "org", "example", "github", "gitlab", "k8s", "x-k8s", "k8s-sigs", "sigs", "kubernetes":
			return true
		}
		return role(label)
	})
	if len(labels) == 0 {
		return []string{group}
	}
	slices.Reverse(labels)
	return labels
}
