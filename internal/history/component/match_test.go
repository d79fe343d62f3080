package component

import (
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	tests := []struct {
		glob, name string
		want       bool
	}{
		{"*", "", true},
		{"*", "ops/tern.v1", true},
		{"tern", "tern", true},
		{"tern", "terns", false},
		{"tern", "", false},
		{"t?rn", "turn", true},
		{"t?rn", "trn", false},
		{"*.tern.io", "a.b.tern.io", true},
		{"*.tern.io", "tern.io", false},
		{"*ab", "aab", true},
		{"ops/*-webhook*", "ops/tern-webhook", true},
		{strings.Repeat("*a", 100) + "b", strings.Repeat("a", 250), false},
	}
	for _, test := range tests {
		if got := Match(test.glob, test.name); got != test.want {
			t.Errorf("Match(%q, %q) = %t", test.glob, test.name, got)
		}
	}
}
