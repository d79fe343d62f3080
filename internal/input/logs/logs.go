// Package logs reads the logs that people keep: files, folders and archives, in whatever form they were saved. It
// works out whose log each line is and in which year it was written, and passes on each fact once.
package logs

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/input/export"
	"github.com/bootreport/bootreport/internal/input/kubetext"
	"github.com/bootreport/bootreport/internal/input/manifest"
	"github.com/bootreport/bootreport/internal/parse/audit"
	"github.com/bootreport/bootreport/internal/parse/joblog"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// Options say how to read. The zero value will do for files.
type Options struct {
	// Year is the year in which a log begins, if neither it nor its wrapper says. 0 means the latest that is not in the
	// future.
	Year int
	// Now is the present, for that guess. The default is the system's time.
	Now time.Time
	// Stdin and Progress are as in input.Options.
	Stdin    io.Reader
	Progress func(done, total int64)
	// Warn is told of each part of the input that could not be used.
	Warn func(input.Damage)
	// Remedy tells the user how to save something of use, if a path has nothing.
	Remedy string
	// Skipped, if set, is told of each call in an audit log that was skipped. The names of objects are no facts.
	Skipped func(audit.Skip)
	// Objects, if set, takes the objects that are saved beside the logs.
	Objects Objects
	// Printed, if set, takes the tables and descriptions that kubectl has printed.
	Printed *kubetext.Reader
	// Job, if set, takes the steps that the logs of CI jobs name. They add to a report, but make none.
	Job func(joblog.Job)
}

// Objects takes what is not the control plane's log. AddObject reports whether the object is of use.
type Objects interface {
	Wants(kind string) bool
	AddObject(*manifest.Item) (bool, error)
	AddKubeletLog(*evidence.KubeletLog)
	// Damaged is told of each object that is lost. If it returns an error, the Read ends with it.
	Damaged(input.Damage) error
}

// The reasons for which an input gives no report.
var (
	ErrEmpty      = errors.New("it is empty")
	ErrUnusable   = errors.New("nothing to report on")
	errOnlyJobLog = errors.New("it is a CI job's log, which only names the steps in a report; give it beside the apiserver's log or saved objects")
)

// Read gives fold the facts in the logs at paths. The facts of one origin and file come in the log's order, and what
// several files hold comes once. A path that gives nothing is a warning if another gives something, else an error.
// fold is called from one goroutine, which is not the caller's, and not after Read has returned.
func Read(ctx context.Context, paths []string, opts Options, fold func(evidence.Origin, evidence.Fact)) error {
	if len(paths) == 0 {
		return errors.New("no log to read")
	}
	out := startRelay(fold)
	defer out.close()
	r := newReader(opts, out)
	r.ctx, r.stop = context.WithCancelCause(ctx)
	defer r.stop(nil)
	defer r.spool.close()
	r.beginPath()
	r.objects = r.objectScanner()
	visitor := input.Visitor{Objects: r.objects, Text: r.readText, Printed: opts.Printed, Damaged: r.damaged, Done: r.endPath}
	if err := input.Walk(r.ctx, paths, input.Options{Stdin: opts.Stdin, Progress: opts.Progress}, visitor); err != nil {
		return err
	}
	r.finish()
	var errs []error
	for _, unusable := range r.unusable {
		switch {
		case r.stopped() != nil || !r.anyUsable:
			errs = append(errs, unusable)
		case !errors.Is(unusable, errOnlyJobLog):
			r.warn(unusable)
		}
	}
	r.closeWarnings()
	return errors.Join(append(errs, r.stopped())...)
}

// reader is the state of one Read.
type reader struct {
	ctx  context.Context
	opts Options
	out  *relay
	// stop ends the Read with an error, from any goroutine.
	stop context.CancelCauseFunc

	objects  *manifest.Scanner
	splitter splitter
	// envelopes reads the lines that are JSON around a log, and rowUnwrapper the prefixes within those.
	envelopes               *export.Reader
	unwrapper, rowUnwrapper logfmt.Unwrapper
	entry                   logfmt.Entry
	spool                   spool
	jobLog                  joblog.Reader

	// outcome is that of the path that is being read. unusable has the paths that gave nothing, and anyUsable is true if one gave something.
	outcome   outcome
	unusable  []input.Damage
	anyUsable bool
	// printouts counts kubectl's tables and descriptions in the paths before it.
	printouts int
	warnings  int

	calendar calendar
	beside   beside
	seen     seen
	audits   audits
	kubelets []*kubeletLog
	calls    calls
	// capture is the logs of the input that is being read, and captures those of all.
	capture  *capture
	captures []*capture
	// waitingFacts counts the facts of all logs whose name is unconfirmed.
	waitingFacts int
	origins      map[evidence.Origin]bool
	// folders maps a name that was taken from a file's to the folder of the first file to have it.
	folders map[string]string
}

func newReader(opts Options, out *relay) *reader {
	if opts.Now.IsZero() {
		opts.Now = time.Now()
	}
	r := &reader{
		opts: opts, out: out, origins: map[evidence.Origin]bool{}, folders: map[string]string{}, beside: newBeside(),
		seen:   seen{seed: maphash.MakeSeed(), owners: map[uint64]*owner{}},
		audits: audits{summaries: map[string]*audit.Summary{}, events: map[uint64]bool{}, firsts: map[evidence.Fact]found{}},
		calls:  calls{logged: map[loggedKey][]int64{}, names: logNames{}, answers: map[answerKey][]int64{}, kinds: map[string]webhookKinds{}},
	}
	r.envelopes, r.splitter.exports = export.NewReader(nil), export.NewReader(&r.splitter)
	r.envelopes.Clusters = r.splitter.exports.Clusters
	return r
}

// finish passes on the facts that had to wait for the last input.
func (r *reader) finish() {
	r.settleParked()
	r.checkZones()
	r.finishAudits()
	r.finishKubelets()
	for _, pod := range slices.Sorted(maps.Keys(r.beside.etcdMembers)) {
		// Without a log, they explain nothing.
		if members := r.beside.etcdMembers[pod]; len(members) > 0 && len(r.origins) > 0 {
			r.out.add(evidence.Origin{Name: pod}, evidence.EtcdListed{Members: members})
		}
	}
	for _, c := range r.captures {
		c.end(r.out)
	}
}

func (r *reader) beginPath() {
	r.outcome, r.capture = outcome{}, &capture{}
	r.captures = append(r.captures, r.capture)
}

func (r *reader) endPath(named input.Path) error {
	if err := r.envelopes.Clusters.Err(); err != nil {
		return input.Damage{Path: named.Name, Cause: err}
	}
	o, path, isFolder := &r.outcome, named.Name, named.IsFolder
	o.objects, r.objects.Files = r.objects.Files, 0
	if printed := r.opts.Printed; printed != nil {
		o.sawWorkloads(len(printed.Printouts) > r.printouts)
		r.printouts = len(printed.Printouts)
	}
	isJobLog := o.hasJobs || o.jobTrouble != nil
	if o.damage != nil && (o.logs > 0 || isJobLog || !o.endsInDamage(isFolder)) {
		r.warn(*o.damage)
	}
	if o.jobTrouble != nil && (!o.hasJobs || errors.Is(o.jobTrouble, joblog.ErrTooLong)) {
		r.warn(*o.jobTrouble)
	}
	switch {
	case o.logs > 0:
		r.anyUsable = true
	case o.hasJobs, isJobLog && named.Guess().What == "":
		r.unusable = append(r.unusable, input.Damage{Path: path, Cause: fmt.Errorf("%w: %w", ErrUnusable, errOnlyJobLog)})
	case o.endsInDamage(isFolder) && !o.damage.BrokeOff:
		r.unusable = append(r.unusable, *o.damage)
	case o.endsInDamage(isFolder):
		r.unusable = append(r.unusable, input.Damage{Path: path, Cause: o.damage.Cause})
	default:
		r.unusable = append(r.unusable, o.refusal(named, r.opts.Remedy))
	}
	r.beginPath()
	return nil
}

// damaged holds back the first warning of a path, since it may turn out to be the error.
func (r *reader) damaged(damage input.Damage) error {
	if damage.InObjects && r.opts.Objects != nil {
		if err := r.opts.Objects.Damaged(damage); err != nil {
			return err
		}
	}
	if r.outcome.damage == nil {
		r.outcome.damage = &damage
	} else {
		r.warn(damage)
	}
	return nil
}

func (r *reader) addOrigin(origin evidence.Origin) {
	r.origins[origin] = true
	if len(r.origins) > MaxOrigins {
		r.stop(fmt.Errorf("%w of %d apiservers and etcd members; read one cluster's logs at a time", input.ErrLimit, MaxOrigins))
	}
}

func (r *reader) stopped() error { return context.Cause(r.ctx) }
