package rig

import (
	"path/filepath"
	"testing"
)

// ForTest starts a cluster that lasts as long as the test. Missing binaries fail the test, since a skip would pass
// unseen; only -short skips it. A failed test prints the end of each process's output.
func ForTest(t testing.TB, options Options) *Cluster {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	c, err := Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		defer c.Stop()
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
