// Command bench times analyze beside grep on long logs, and prints a Markdown table. It fails if a count is wrong.
//
//	bench [-mib N] [-rounds N] KUBECTL-BOOTREPORT
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// pattern finds the lines that someone without bootreport would look for.
const pattern = `Failed calling webhook|Adding GroupVersion|allocated clusterIPs|quota admission|Trace\[|createTransport|etcdserver:`

func main() {
	mib := flag.Int("mib", 200, "size of each log")
	rounds := flag.Int("rounds", 5, "runs of each command, of which the median is shown")
	if flag.Parse(); flag.NArg() != 1 || *mib < 1 || *rounds < 1 {
		fmt.Fprintln(os.Stderr, "usage: bench [-mib N] [-rounds N] KUBECTL-BOOTREPORT")
		os.Exit(2)
	}
	if err := bench(flag.Arg(0), *mib, *rounds); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func bench(binary string, mib, rounds int) error {
	folder, err := os.MkdirTemp("", "bootreport-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)

	fmt.Printf("%d MiB each, median of %d runs, %d cores.\n\n", mib, rounds, runtime.NumCPU())
	fmt.Println("| log | analyze | grep -cE | ratio | ripgrep | analyze's CPU | analyze's memory |")
	fmt.Println("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
	for _, w := range workloads {
		path := filepath.Join(folder, "log")
		calls, err := w.write(path, mib<<20)
		if err == nil {
			err = compare(w.name, binary, path, calls, rounds)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return nil
}

func compare(name, binary, path string, calls int64, rounds int) error {
	commands := [][]string{{binary, "analyze", "-o", "json", path}, {"grep", "-cE", pattern, path}}
	if _, err := exec.LookPath("rg"); err == nil {
		commands = append(commands, []string{"rg", "-c", pattern, path})
	}
	// The commands take turns, so that a busy moment does not fall on one of them.
	runs := make([][]run, len(commands))
	for range rounds {
		for i, command := range commands {
			r, err := measure(command)
			if err != nil {
				return err
			}
			runs[i] = append(runs[i], r)
		}
	}
	analyze, grep, ripgrep := median(runs[0]), median(runs[1]), "not installed"
	if len(runs) > 2 {
		ripgrep = fmt.Sprintf("%.2f s", median(runs[2]).wall.Seconds())
	}
	var report v1alpha1.ClusterBootstrapReport
	if err := json.Unmarshal(analyze.output, &report); err != nil {
		return err
	}
	if got := report.Status.Summary.FailedWebhookCalls; got != calls {
		return fmt.Errorf("analyze counted %d failed calls of %d", got, calls)
	}
	fmt.Printf("| %s | %.2f s | %.2f s | %.1f | %s | %.2f s | %d MiB |\n", name, analyze.wall.Seconds(), grep.wall.Seconds(),
		analyze.wall.Seconds()/grep.wall.Seconds(), ripgrep, analyze.cpu.Seconds(), analyze.memory>>20)
	return nil
}

type run struct {
	wall, cpu time.Duration
	memory    int64
	output    []byte
}

// measure keeps the output, since grep stops at the first match if it goes to /dev/null.
func measure(command []string) (run, error) {
	var output, errors bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = &output, &errors
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return run{}, fmt.Errorf("%s: %w: %s", command[0], err, &errors)
	}
	r := run{wall: time.Since(began), cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), output: output.Bytes()}
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		if r.memory = usage.Maxrss; runtime.GOOS != "darwin" {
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
