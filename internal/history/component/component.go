// Package component groups API groups, Services and webhook configurations into components as an engineer would name
// them.
package component

import (
	"github.com/bootreport/bootreport/api/v1alpha1"
)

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
