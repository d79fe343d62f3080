package coldstart

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// selector is one of a webhook's two. It is tried before the apiserver's matcher, which is much slower.
type selector struct {
	parsed  labels.Selector
	isValid bool
	// wanted has the labels that it requires.
	wanted labels.Set
}

func newSelector(given *metav1.LabelSelector) selector {
	parsed, err := metav1.LabelSelectorAsSelector(given)
	if err != nil {
		return selector{parsed: labels.Everything()}
	}
	wanted := labels.Merge(given.MatchLabels, nil)
	for _, requirement := range given.MatchExpressions {
		switch {
		case requirement.Operator == metav1.LabelSelectorOpIn:
			wanted[requirement.Key] = requirement.Values[0]
		case requirement.Operator == metav1.LabelSelectorOpExists && !wanted.Has(requirement.Key):
			wanted[requirement.Key] = "true"
		}
	}
	return selector{parsed, true, wanted}
}

// selects reports whether it selects some labels. If those are guessed, it may do so only if the guess is wrong, and returns that.
func (s selector) selects(known labels.Set, guess assumption) (unless assumption, selected bool) {
	if s.parsed.Matches(known) {
		return 0, true
	}
	return guess, guess != 0 && len(s.wanted) > 0 && s.parsed.Matches(optedIn{known, s.wanted})
}

// optedIn has a selector's wanted labels where their keys are free. Unlike a merged set, it costs no copy.
type optedIn struct{ known, wanted labels.Set }

func (o optedIn) Lookup(key string) (string, bool) {
	if value, has := o.known[key]; has {
		return value, true
	}
	return o.wanted.Lookup(key)
}

func (o optedIn) Has(key string) bool { return o.known.Has(key) || o.wanted.Has(key) }

func (o optedIn) Get(key string) string {
	value, _ := o.Lookup(key)
	return value
}
