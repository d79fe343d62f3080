// Package component groups API groups, Services and webhook configurations into components as an engineer would name
// them.
package component

import (
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// Kind says what an Item is.
type Kind string

// The values of Kind.
const (
	APIGroup             Kind = "APIGroup"
	Service              Kind = "Service"
	WebhookConfiguration Kind = "WebhookConfiguration"
)

// Item is one piece of evidence that something was installed.
type Item struct {
	Kind Kind
	// Name is the API group, namespace/service or configuration.
	Name string
	// At is when it appeared. It says nothing about a Preexisting item.
	At          time.Time
	Preexisting bool
	Hints       Hints
	// Backend is the namespace/service that serves this group or configuration, if that is known.
	Backend string
	// Resource is one of an API group's resources for which Telling is true, or empty.
	Resource string
}

// Component is a named set of items.
type Component struct {
	// Name is unique among the components of one call to Group.
	Name string
	// Aliases are other names for it, and those of the well-known projects that it includes. There can be many.
	Aliases []string
	NamedBy v1alpha1.NameSource
	// Items are indexes into the input, in ascending order.
	Items []int
}
