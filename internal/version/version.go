// Package version says which build is running.
package version

import "runtime/debug"

// stamped is set by the Makefile through the linker.
var stamped string

// String returns the version that the build was stamped with, or else the module version that go install records.
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
