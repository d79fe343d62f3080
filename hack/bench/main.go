// Command bench times analyze beside grep and jq on long logs, and each command on many objects. It prints
// Markdown tables, and fails if a count is wrong.
//
//	bench [-mib N] [-rounds N] [-tables LIST] KUBECTL-BOOTREPORT
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// pattern finds the lines that someone without bootreport would look for.
const pattern = `Failed calling webhook|Adding GroupVersion|allocated clusterIPs|quota admission|Trace\[|createTransport|etcdserver:`

// failedOpen is how that person would find the skipped calls in an audit log.
const failedOpen = `select(.annotations // {} | keys | any(startswith("failed-open."))) | .auditID`

func main() {
	mib := flag.Int("mib", 200, "size of each log")
	rounds := flag.Int("rounds", 5, "runs of each command, of which the median is shown")
	tables := flag.String("tables", "grep,jq,growth,objects,applications,bundles", "which to print")
	flag.Parse()
	if flag.NArg() != 1 || *mib < 1 || *rounds < 1 {
		fmt.Fprintln(os.Stderr, "usage: bench [-mib N] [-rounds N] [-tables LIST] KUBECTL-BOOTREPORT")
		os.Exit(2)
	}
	if err := bench(flag.Arg(0), *tables, *mib, *rounds); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func bench(binary, names string, mib, rounds int) error {
	folder, err := os.MkdirTemp("", "bootreport-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)

	b := bencher{binary: binary, path: filepath.Join(folder, "log"), size: mib << 20, rounds: rounds}
	fmt.Printf("%d MiB each, median of %d runs, %d cores.\n", mib, rounds, runtime.NumCPU())
	tables := map[string]func() error{
		"grep": b.besideGrep, "jq": b.besideJQ, "growth": b.growth, "objects": b.onObjects, "applications": b.onApplications, "bundles": b.onBundles,
	}
	for name := range strings.SplitSeq(names, ",") {
		table := tables[name]
		if table == nil {
			return fmt.Errorf("there is no table %q", name)
		}
		if err := table(); err != nil {
			return err
		}
	}
	return nil
}

type bencher struct {
	binary, path string
	size, rounds int
}

func heading(first string, others ...string) {
	fmt.Printf("\n| %s | %s |\n| --- |%s\n", first, strings.Join(others, " | "), strings.Repeat(" ---: |", len(others)))
}

func (b bencher) besideGrep() error {
	heading("log", "analyze", "grep -cE", "ratio", "analyze's CPU", "analyze's memory")
	for _, w := range workloads {
		if err := b.compare(w, "grep", "-cE", pattern, b.path); err != nil {
			return err
		}
	}
	return nil
}

func (b bencher) besideJQ() error {
	heading("log", "analyze", "jq", "ratio", "analyze's CPU", "analyze's memory")
	return b.compare(auditLog, "jq", failedOpen, b.path)
}

func (b bencher) compare(w workload, rival ...string) error {
	runs, err := b.race(w, b.size, rival)
	if err == nil {
		analyze, other := runs[0], runs[1]
		fmt.Printf("| %s | %.2f s | %.2f s | %.2f | %.2f s | %d MiB |\n", w.name, analyze.wall.Seconds(), other.wall.Seconds(),
			analyze.wall.Seconds()/other.wall.Seconds(), analyze.cpu.Seconds(), analyze.memory>>20)
	}
	return err
}

func (b bencher) growth() error {
	heading("log", "a tenth of it", "all of it", "ratio")
	for _, w := range []workload{plainLog, backward, oneArray, auditLog} {
		small, smallErr := b.race(w, b.size/10)
		large, largeErr := b.race(w, b.size)
		if err := errors.Join(smallErr, largeErr); err != nil {
			return err
		}
		tenth, all := small[0].wall.Seconds(), large[0].wall.Seconds()
		fmt.Printf("| %s | %.2f s | %.2f s | %.1f |\n", w.name, tenth, all, all/tenth)
	}
	return nil
}

// race writes a log, and returns the median run of analyze on it, and then that of each rival.
func (b bencher) race(w workload, size int, rivals ...[]string) ([]run, error) {
	calls, err := w.write(b.path, size)
	if err != nil {
		return nil, err
	}
	commands := append([][]string{{b.binary, "analyze", "-o", "json", b.path}}, rivals...)
	// The commands take turns, so that a busy moment does not fall on one of them.
	runs := make([][]run, len(commands))
	for range b.rounds {
		for i, command := range commands {
			r, err := measure(command)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", w.name, err)
			}
			runs[i] = append(runs[i], r)
		}
	}
	var medians []run
	for _, all := range runs {
		medians = append(medians, median(all))
	}
	var report v1alpha1.ClusterBootstrapReport
	if err := json.Unmarshal(medians[0].output, &report); err != nil {
		return nil, err
	}
	if got := report.Status.Summary.FailedWebhookCalls; got != calls {
		return nil, fmt.Errorf("%s: analyze counted %d failed calls of %d", w.name, got, calls)
	}
	return medians, nil
}

type run struct {
	wall, cpu time.Duration
	memory    int64
	output    []byte
}

// measure keeps the output, since grep stops at the first match if it goes to /dev/null.
func measure(command []string) (run, error) {
	var output, stderr bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = &output, &stderr
	began := time.Now()
	// Status 1 is an answer: a deadlock, or no line for grep.
	if err := cmd.Run(); err != nil && cmd.ProcessState.ExitCode() != 1 {
		return run{}, fmt.Errorf("%s: %w: %s", command[0], err, &stderr)
	}
	r := run{wall: time.Since(began), cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), output: output.Bytes()}
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		r.memory = usage.Maxrss
		if runtime.GOOS != "darwin" {
			r.memory <<= 10
		}
	}
	return r, nil
}

// median returns the run of median time, with the highest memory of all.
func median(runs []run) run {
	slices.SortFunc(runs, func(a, b run) int { return int(a.wall - b.wall) })
	middle := runs[len(runs)/2]
	for _, r := range runs {
		middle.memory = max(middle.memory, r.memory)
	}
	return middle
}
