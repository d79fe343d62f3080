package cli

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/ledger"
	"github.com/bootreport/bootreport/internal/report"
	"github.com/bootreport/bootreport/internal/saved"
)

// logReader judges saved logs.
type logReader struct {
	year int
}

func (l *logReader) addFlags(cmd *cobra.Command) {
	cmd.Flags().IntVar(&l.year, "year", 0, "Year of a log that names none (default: the latest that is not in the future)")
}

func (l *logReader) judge(ctx context.Context, paths []string, stdin io.Reader, stderr io.Writer, spec v1alpha1.ClusterBootstrapReportSpec) (v1alpha1.ClusterBootstrapReportStatus, error) {
	if l.year != 0 && (l.year < 2014 || l.year > 2200) {
		return v1alpha1.ClusterBootstrapReportStatus{}, fmt.Errorf("--year %d is not from 2014 to 2200", l.year)
	}
	progress := newProgress(stderr, time.Now)
	defer progress.clear()
	history := ledger.New()
	opts := saved.Options{
		Year: l.year, Now: time.Now(), Stdin: stdin, Progress: progress.update,
		Warn: func(w saved.Warning) { progress.warn(w) },
	}
	if err := saved.Read(ctx, paths, opts, history.Fold); err != nil {
		return v1alpha1.ClusterBootstrapReportStatus{}, err
	}
	if boots := history.FirstBoots(); len(boots) > 1 && boots[len(boots)-1].Sub(boots[0]) > sameBoot {
		progress.clear()
		say(stderr, "warning: these logs hold %d first boots, so they are probably from different clusters; diff compares those", len(boots))
	}
	status := report.FromLogs(history, spec)
	from, to := status.Coverage.From, status.Coverage.To
	if from != nil && ((spec.Since != nil && spec.Since.After(to.Time)) || (spec.Until != nil && spec.Until.Time.Before(from.Time))) {
		return status, fmt.Errorf("since and until leave out all of the log, which runs from %s to %s",
			from.Format(time.RFC3339), to.Format(time.RFC3339))
	}
	return status, nil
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
	if _, p.inPlace = terminal(out); p.inPlace {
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
	if p.shown = p.inPlace; p.inPlace {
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
