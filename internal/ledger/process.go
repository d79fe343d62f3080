package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/signal"
)

// Log is the stretch of time for which one origin's log has been read.
type Log struct {
	Name string    `json:"name"`
	Etcd bool      `json:"etcd,omitempty"`
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Milestone is one step in the life of an apiserver process.
type Milestone struct {
	At      time.Time `json:"at"`
	Server  string    `json:"server"`
	Stage   string    `json:"stage"`
	Version string    `json:"version,omitempty"`
}

const (
	started   = "Started"
	tracing   = "Tracing"
	serving   = "Serving"
	firstBoot = "FirstBoot"
	stopping  = "Stopping"
)

// Process is one start of an apiserver. Started is zero if the beginning of its log is gone.
type Process struct {
	Name, Version             string
	Started, Serving, Stopped time.Time
	// Since is the earliest time at which it is known to have run.
	Since     time.Time
	Tracing   bool
	FirstBoot bool
}

func (l *Ledger) extend(origin signal.Origin, from, to time.Time) {
	if first := earliest(l.From, from); !first.Equal(l.From) {
		l.From = first
		l.revision++
	}
	for i := range l.Logs {
		if log := &l.Logs[i]; log.Name == origin.Name && log.Etcd == origin.Etcd {
			log.From, log.To = earliest(log.From, from), latest(log.To, to)
			return
		}
	}
	if len(l.Logs) >= maxLogs {
		stalest := slices.MinFunc(l.Logs, func(a, b Log) int { return a.To.Compare(b.To) })
		l.Logs = slices.DeleteFunc(l.Logs, func(log Log) bool { return log == stalest })
	}
	l.Logs = insert(l.Logs, Log{Name: origin.Name, Etcd: origin.Etcd, From: from, To: to},
		func(a, b Log) int { return cmp.Compare(a.Name, b.Name) })
	l.revision++
}

func (l *Ledger) addMilestone(m Milestone) {
	l.Milestones = insert(l.Milestones, m, func(a, b Milestone) int {
		// One line can show both a start and that the version traces. "Started" sorts before "Tracing".
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Server, b.Server), cmp.Compare(a.Stage, b.Stage))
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

// startupLead is how long before its version line a process may log, which it does at -v=2.
const startupLead = 5 * time.Second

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
		if !known || (m.Stage == started && !all[i].isPreludeTo(m.At)) {
			i = len(all)
			current[m.Server] = i
			all = append(all, Process{Name: m.Server, Since: m.At})
		}
		all[i].reach(m)
	}
	slices.SortStableFunc(all, func(a, b Process) int { return a.Since.Compare(b.Since) })
	return all
}

// isPreludeTo reports whether all that is known of p are the first lines of the process that starts at start.
func (p *Process) isPreludeTo(start time.Time) bool {
	return p.Started.IsZero() && p.Serving.IsZero() && p.Stopped.IsZero() && start.Sub(p.Since) < startupLead
}

func (p *Process) reach(m Milestone) {
	switch m.Stage {
	case started:
		p.Started, p.Version = m.At, m.Version
	case serving:
		p.Serving = earliest(p.Serving, m.At)
	case stopping:
		p.Stopped = earliest(p.Stopped, m.At)
	case tracing:
		p.Tracing = true
	case firstBoot:
		p.FirstBoot = true
	}
}
