// Command manager is the bootreport operator.
package main

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/bootreport/bootreport/internal/operator/manager"
	"github.com/bootreport/bootreport/internal/version"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "manager:", err)
		os.Exit(1)
	}
}

func run() error {
	var opts manager.Options
	opts.Bind(flag.CommandLine)
	printVersion := flag.Bool("version", false, "Print the version and exit.")
	flag.Parse()
	if *printVersion {
		fmt.Println("manager", version.String())
		return nil
	}
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q: a boolean flag takes its value after =", flag.Arg(0))
	}
	if err := opts.Complete(); err != nil {
		return err
	}

	// The operator runs on every cluster, and has CPU to spare for a smaller heap.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(30)
	}

	// logr's V(n) is slog's level -n.
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.Level(-opts.Verbosity)}))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	restConfig, err := config.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the cluster: %w", err)
	}
	logger.Info("Starting bootreport", "version", version.String())
	return manager.Run(signals.SetupSignalHandler(), restConfig, opts)
}
