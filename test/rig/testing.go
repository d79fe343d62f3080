package rig

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

var crash = regexp.MustCompile(`(?m)^(panic: |fatal error: |WARNING: DATA RACE)|Observed a panic`)

// ForTest starts a cluster that lasts as long as the test. Missing binaries fail the test, since a skip would pass
// unseen; only -short skips it. A manager that crashes fails it too. A failed test prints the end of each process's
// output.
func ForTest(t testing.TB, options Options) *Cluster {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	// A test's control plane holds little and runs beside many others. Fewer collections and threads leave them more CPU.
	options.controlPlaneEnv = []string{"GOGC=400", "GOMAXPROCS=1"}
	c, err := Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		defer c.Stop()
		managers, _ := filepath.Glob(c.path("manager-*.log"))
		for _, path := range managers {
			output, _ := os.ReadFile(path)
			if at := crash.FindIndex(output); at != nil {
				t.Errorf("%s crashed:\n%s", filepath.Base(path), output[at[0]:min(len(output), at[0]+8<<10)])
			}
		}
		if !t.Failed() {
			return
		}
		logs, _ := filepath.Glob(c.path("*.log"))
		for _, path := range logs {
			t.Logf("The end of %s:\n%s", filepath.Base(path), lastLines(path, 15))
		}
	})
	return c
}
