package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/input/logs"
	"github.com/bootreport/bootreport/internal/judge/status"
	"github.com/bootreport/bootreport/internal/parse/audit"
)

// logReader judges saved logs and objects.
type logReader struct {
	year int
	// skipped is as in logs.Options.
	skipped func(audit.Skip)
	// warned, if set, is told of each warning that is printed.
	warned func(logs.Warning)
}

func (l *logReader) addFlags(cmd *cobra.Command) {
	cmd.Flags().IntVar(&l.year, "year", 0, "Year of a log that names none (default: the latest that is not in the future)")
}

// collectSeldom spends a fixed amount of memory on running the collector less often, until restore is called. Reading a
// log keeps little and drops much, so by default the collector would stall the stages of the read. What a cluster's
// objects take has no such bound, so this is for saved logs alone.
func collectSeldom() (restore func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	percent, limit := debug.SetGCPercent(800), debug.SetMemoryLimit(34<<20)
	return func() {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	}
}

// judge returns a copy of a report with the status that the files support. If one of them is a recording, it returns that.
func (l *logReader) judge(ctx context.Context, paths []string, stdin io.Reader, stderr io.Writer, empty *v1alpha1.ClusterBootstrapReport) (*v1alpha1.ClusterBootstrapReport, error) {
	if l.year != 0 && (l.year < 2014 || l.year > 2200) {
		return nil, fmt.Errorf("--year %d is not from 2014 to 2200", l.year)
	}
	progress := newProgress(stderr, time.Now)
	defer progress.clear()
	history, files := ledger.New(), &savedWorkloads{Saved: workload.NewSaved()}
	opts := logs.Options{
		Year: l.year, Now: time.Now(), Stdin: stdin, Progress: progress.update, Skipped: l.skipped,
		Warn: func(w logs.Warning) {
			progress.warn(w)
			if l.warned != nil {
				l.warned(w)
			}
		},
	}
	if l.skipped == nil { // That command reads the objects itself, and keeps them.
		opts.Workloads, files.restoreGC = files, sync.OnceFunc(collectSeldom())
		defer files.restoreGC()
	}
	if err := logs.Read(ctx, paths, opts, history.Fold); err != nil {
		return nil, err
	}
	progress.clear()
	hasLog := !history.History().From.IsZero()
	switch {
	case len(files.recordings) > 1:
		return nil, fmt.Errorf("there are %d recordings: name one, or compare them with diff", len(files.recordings))
	case len(files.recordings) == 1 && (hasLog || files.evidence() != nil):
		say(stderr, "warning: the recording is shown, and the logs and objects beside it are not; name them alone to read them")
		fallthrough
	case len(files.recordings) == 1:
		return files.recordings[0], nil
	}
	if boots := history.FirstBoots(); len(boots) > 1 && boots[len(boots)-1].Sub(boots[0]) > sameBoot {
		say(stderr, "warning: these logs hold %d first boots, so they are probably from different clusters; diff compares those", len(boots))
	}
	judged, workloads := empty.DeepCopy(), files.evidence()
	judged.Status = status.FromFiles(history, workloads, judged.Spec)
	if workloads == nil && !hasLog && files.HasObjects() {
		return nil, errors.New("these objects show no Deployment, StatefulSet, DaemonSet or Job, and Events alone do not say what became " +
			"ready: add the output of kubectl get pods,deploy,sts,ds,jobs -A -o json")
	}
	return judged, checkWindow(judged)
}

func checkWindow(judged *v1alpha1.ClusterBootstrapReport) error {
	spec, from, to := &judged.Spec, judged.Status.Coverage.From, judged.Status.Coverage.To
	if from != nil && ((spec.Since != nil && spec.Since.After(to.Time)) || (spec.Until != nil && spec.Until.Time.Before(from.Time))) {
		return fmt.Errorf("since and until leave out all of the log, which runs from %s to %s", from.Format(time.RFC3339), to.Format(time.RFC3339))
	}
	return nil
}

// sameBoot is how far apart replicas that start together may each find etcd empty.
const sameBoot = time.Minute

// progress tells on stderr how far a long read has come: in place on a terminal, and by a rare line in a CI log.
type progress struct {
	mu       sync.Mutex
	out      io.Writer
	now      func() time.Time
	inPlace  bool
	interval time.Duration
	next     time.Time
	shown    bool
}

func newProgress(out io.Writer, now func() time.Time) *progress {
	p := &progress{out: out, now: now, interval: 5 * time.Second}
	_, p.inPlace = terminal(out)
	if p.inPlace {
		p.interval = 300 * time.Millisecond
	}
	p.next = now().Add(p.interval)
	return p
}

func (p *progress) update(done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.now().Before(p.next) {
		return
	}
	p.next = p.now().Add(p.interval)
	text := fmt.Sprintf("Read %d MiB", done>>20)
	if total >= done && total > 0 {
		text += fmt.Sprintf(" of %d (%d%%)", total>>20, 100*done/total)
	}
	p.shown = p.inPlace
	if p.inPlace {
		fmt.Fprint(p.out, eraseLine+text)
	} else {
		fmt.Fprintln(p.out, text)
	}
}

const eraseLine = "\r\x1b[K"

func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		fmt.Fprint(p.out, eraseLine)
	}
	p.shown = false
}

func (p *progress) warn(warning fmt.Stringer) {
	p.clear()
	say(p.out, "warning: %s", warning)
}
