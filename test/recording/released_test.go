package recording

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// The reports are compared as plain JSON, so that a field which the API has lost is missed too.
func TestReleasedRecordingsOpenWhole(t *testing.T) {
	t.Parallel()
	s := &step{T: t, dir: t.TempDir()}
	for _, name := range []string{"recording.json", "recording-of-new-cluster.json"} {
		text, err := os.ReadFile(filepath.Join("../../internal/migrate/testdata/958ce86", name))
		must(t, err)
		s.write(name, string(text))
		output, err := s.cli("show", name, "-o", "json").Output()
		var stored struct{ Items []map[string]any }
		var shown map[string]any
		must(t, err, json.Unmarshal(text, &stored), json.Unmarshal(output, &shown))

		// The package migrate tests what it adds: the command, the roots, and idle time at the ends of the path.
		addedField := cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return key == "command" || key == "stuck" })
		addedIdleTime := cmpopts.IgnoreSliceElements(func(element any) bool {
			segment, _ := element.(map[string]any)
			return segment["cause"] == "Idle" && segment["detail"] == nil
		})
		if diff := cmp.Diff(stored.Items[0], shown, addedField, addedIdleTime); diff != "" {
			t.Errorf("%s (-stored +shown):\n%s", name, diff)
		}
	}
	// The objects after the report are there for skipped.
	s.prints("skipped recording.json", "inject.mesh.example.com", "blog/web")
}
