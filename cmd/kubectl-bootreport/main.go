// Command kubectl-bootreport explains how a Kubernetes cluster came up. It runs alone or as "kubectl bootreport".
package main

import (
	"os"
	"runtime/debug"

	"github.com/bootreport/bootreport/internal/cli"
)

func main() {
	// Reading a log keeps little and drops much, so by default the collector would run often and stall the stages of
	// the read. This spends a fixed amount of memory on running it seldom. The limit is soft.
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(800)
		debug.SetMemoryLimit(34 << 20)
	}
	os.Exit(cli.Main())
}
