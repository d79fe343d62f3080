package rig

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var crash = regexp.MustCompile(`(?m)^(panic: |fatal error: |WARNING: DATA RACE)|Observed a panic`)

// unreadMetrics are large histograms that bootreport does not read. They are more than half of a scrape.
var unreadMetrics = []string{
	"apiserver_admission_controller_admission_duration_seconds",
	"apiserver_admission_step_admission_duration_seconds",
	"apiserver_admission_webhook_admission_duration_seconds",
	"apiserver_flowcontrol_request_execution_seconds",
	"apiserver_request_body_size_bytes",
	"apiserver_request_duration_seconds",
	"apiserver_request_filter_duration_seconds",
	"apiserver_request_sli_duration_seconds",
	"apiserver_response_sizes",
	"apiserver_watch_cache_read_wait_seconds",
	"apiserver_watch_events_sizes",
}

// saveCPU suits a control plane that holds little and runs beside many others.
func (o *Options) saveCPU() {
	o.controlPlaneEnv = []string{"GOGC=400", "GOMAXPROCS=1"}
	o.APIServerFlags = append([]string{"--disabled-metrics=" + strings.Join(unreadMetrics, ",")}, o.APIServerFlags...)
	o.noCompression = true
}

// ForTest starts a cluster that lasts as long as the test. Missing binaries fail the test, since a skip would pass
// unseen; only -short skips it. A manager that crashes fails it too. A failed test prints the end of each process's
// output.
func ForTest(t testing.TB, options Options) *Cluster {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	if !options.Untuned {
		options.saveCPU()
	}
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
