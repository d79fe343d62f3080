package version

import (
	"os"
	"reflect"
	"strings"
	"testing"
)

// The linker ignores a -X that names no variable, so moving this package would leave a release without its version.
func TestBuildsStampTheVersion(t *testing.T) {
	type here struct{}
	flag := "-X " + reflect.TypeFor[here]().PkgPath() + ".stamped="
	for _, path := range []string{"../../Makefile", "../../.goreleaser.yaml"} {
		if text, err := os.ReadFile(path); err != nil || !strings.Contains(string(text), flag) {
			t.Errorf("%s lacks %q: %v", path, flag, err)
		}
	}
	stamped = "v1.2.3"
	t.Cleanup(func() { stamped = "" })
	if got := String(); got != stamped {
		t.Errorf("got %q, want %q", got, stamped)
	}
}
