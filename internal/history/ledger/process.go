package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Log is the stretch of time for which one origin's log has been read.
type Log struct {
	Name string    `json:"name"`
	Etcd bool      `json:"etcd,omitempty"`
	Kine bool      `json:"kine,omitempty"`
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// SilentUntil is later than To if an apiserver's saved log is known to have had no more to say until then.
	SilentUntil time.Time `json:"-"`
}

// End is the time up to which the log shows what happened.
func (l Log) End() time.Time { return evidence.Latest(l.To, l.SilentUntil) }

// Milestone is one step in the life of an apiserver process.
type Milestone struct {
	At      time.Time `json:"at"`
	Server  string    `json:"server"`
	Stage   string    `json:"stage"`
	Version string    `json:"version,omitempty"`
	evidence.Crash
}

const (
	firstLine = "FirstLine"
	launched  = "Launched"
	started   = "Started"
	tracing   = "Tracing"
	serving   = "Serving"
	firstBoot = "FirstBoot"
	stopping  = "Stopping"
	crashed   = "Crashed"
	lastLine  = "LastLine"
)

// stages has the order of milestones that one line shows.
var stages = []string{firstLine, launched, started, tracing, serving, firstBoot, stopping, crashed, lastLine}

// Process is one start of an apiserver. Started is zero if the beginning of its log is gone.
type Process struct {
	Name, Version             string
	Started, Serving, Stopped time.Time
	Crashed                   time.Time
	Crash                     evidence.Crash
	// Since is the earliest time at which it is known to have run.
	Since     time.Time
	Tracing   bool
	FirstBoot bool

	// launched is a line of its start before the version. lastLine is where its saved log breaks off.
	launched, lastLine time.Time
}

// Ended returns when it crashed or began to stop, or the zero time.
func (p *Process) Ended() time.Time { return evidence.Earliest(p.Stopped, p.Crashed) }

// Served reports whether it got as far as serving, or its start is not in the log.
func (p *Process) Served() bool { return p.Started.IsZero() || !p.Serving.IsZero() }

// LastProcess returns the newest process of an apiserver, or nil.
func (h *History) LastProcess(name string) *Process {
	for i := range slices.Backward(h.Processes) {
		if h.Processes[i].Name == name {
			return &h.Processes[i]
		}
	}
	return nil
}

// ProcessAt returns the newest process that an apiserver had begun by a time, or nil.
func (h *History) ProcessAt(name string, at time.Time) *Process {
	for i := range slices.Backward(h.Processes) {
		if p := &h.Processes[i]; p.Name == name && !p.Since.After(at) {
			return p
		}
	}
	return nil
}

func (l *Ledger) extend(origin evidence.Origin, from, to time.Time) {
	if first := evidence.Earliest(l.From, from); !first.Equal(l.From) {
		l.From = first
		l.revision++
	}
	for i := range l.Logs {
		if log := &l.Logs[i]; log.Name == origin.Name && log.Etcd == origin.Etcd {
			log.From, log.To = evidence.Earliest(log.From, from), evidence.Latest(log.To, to)
			return
		}
	}
	if len(l.Logs) >= maxLogs {
		stalest := slices.MinFunc(l.Logs, func(a, b Log) int { return a.To.Compare(b.To) })
		l.Logs = slices.DeleteFunc(l.Logs, func(log Log) bool { return log == stalest })
	}
	l.Logs = insert(l.Logs, Log{Name: origin.Name, Etcd: origin.Etcd, Kine: origin.Kine, From: from, To: to},
		func(a, b Log) int { return cmp.Compare(a.Name, b.Name) })
	l.revision++
}

func (l *Ledger) addMilestone(m Milestone) {
	l.Milestones = insert(l.Milestones, m, func(a, b Milestone) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Server, b.Server), slices.Index(stages, a.Stage)-slices.Index(stages, b.Stage))
	})
	l.revision++
	l.installs = nil // Which process saw an install decides whether it is preexisting.
	if len(l.Milestones) <= maxMilestones {
		return
	}
	from, to := middle(l.Milestones, maxMilestones*3/4, func(m Milestone) time.Time { return m.At })
	for _, m := range l.Milestones[from:to] {
		if m.Stage == started {
			l.Evicted.Processes++
		}
	}
	l.Milestones = slices.Delete(l.Milestones, from, to)
}

// FirstBoots returns the times at which an apiserver found etcd empty, in order.
func (l *Ledger) FirstBoots() []time.Time {
	var times []time.Time
	for _, m := range l.Milestones {
		if m.Stage == firstBoot {
			times = append(times, m.At)
		}
	}
	return times
}

// VersionOf returns the version with which an apiserver last started, or "".
func (l *Ledger) VersionOf(server string) string {
	for _, m := range slices.Backward(l.Milestones) {
		if m.Server == server && m.Stage == started {
			return m.Version
		}
	}
	return ""
}

func (l *Ledger) processes() []Process {
	var all []Process
	current := map[string]int{}
	for _, log := range l.Logs {
		if !log.Etcd {
			current[log.Name] = len(all)
			all = append(all, Process{Name: log.Name, Since: log.From})
		}
	}
	for _, m := range l.Milestones {
		i, known := current[m.Server]
		if !known || all[i].isOverBy(m) {
			i = len(all)
			current[m.Server] = i
			all = append(all, Process{Name: m.Server, Since: m.At})
		}
		all[i].reach(m)
	}
	for i := range all {
		all[i].Started = cmp.Or(all[i].Started, all[i].launched)
	}
	// A panic that a followed log outlives was text in a message.
	for _, log := range l.Logs {
		if i, known := current[log.Name]; known && !log.Etcd {
			if p := &all[i]; p.Crash.Reason == v1alpha1.CrashPanic && p.lastLine.IsZero() && log.To.Sub(p.Crashed) > exitLag {
				p.Crashed, p.Crash = time.Time{}, evidence.Crash{}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Process) int { return a.Since.Compare(b.Since) })
	return all
}

// isOverBy reports whether a milestone belongs to the next process.
func (p *Process) isOverBy(m Milestone) bool {
	// All that is known of it may be the first lines of the process that is starting.
	beginning := p.Started.IsZero() && p.Serving.IsZero() && p.Ended().IsZero()
	justBegun := beginning && p.launched.IsZero() && m.At.Sub(p.Since) < evidence.StartupLead
	// A process that is told to stop while it starts finishes its start first.
	finishesStart := !p.Stopped.IsZero() && m.At.Sub(p.Stopped) <= longestStop && p.Crashed.IsZero() && p.Serving.IsZero() &&
		!cmp.Or(p.Started, p.launched).IsZero()
	switch m.Stage {
	case firstLine:
		return p.Since.Before(m.At)
	case launched:
		return !justBegun && !p.launched.Equal(m.At)
	case started:
		return !justBegun && (!beginning || p.launched.IsZero()) && (!finishesStart || !p.Started.IsZero())
	case serving:
		return !p.Ended().IsZero() && !finishesStart
	}
	return false
}

// exitLag is how long a process may go on logging after it has said that it dies.
const exitLag = 10 * time.Second

func (p *Process) reach(m Milestone) {
	switch m.Stage {
	case launched:
		p.launched = m.At
	case crashed:
		if p.Crashed.IsZero() || m.At.Sub(p.Crashed) > exitLag || m.SaysMoreThan(p.Crash.Reason) {
			p.Crashed, p.Crash = m.At, m.Crash
		}
	case lastLine:
		p.lastLine = m.At
	case started:
		p.Started, p.Version = m.At, m.Version
	case serving:
		p.Serving = evidence.Earliest(p.Serving, m.At)
	case stopping:
		p.Stopped = evidence.Earliest(p.Stopped, m.At)
	case tracing:
		p.Tracing = true
	case firstBoot:
		p.FirstBoot = true
	}
}
