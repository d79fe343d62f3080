package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/component"
)

// savedFacts is what is kept of the facts that only saved logs give.
type savedFacts struct {
	audits         []Audit
	configurations map[string]string
	// shutdownLines are the times at which part of an apiserver shut down, and etcdStops those at which an etcd was told to.
	shutdownLines, etcdStops []Milestone
	damaged                  bool
}

// NoteDamage says that part of the input could not be read.
func (l *Ledger) NoteDamage() { l.saved.damaged = true }

// Audit is one apiserver's audit log.
type Audit struct {
	Name string
	evidence.Audited
}

// Fold adds a fact from a saved log.
func (l *Ledger) Fold(origin evidence.Origin, fact evidence.Fact) {
	at, saved := fact.Time(), &l.saved
	switch f := fact.(type) {
	case evidence.FirstLine:
		l.addMilestone(Milestone{At: at, Server: origin.Name, Stage: firstLine})
	case evidence.LastLine:
		l.addMilestone(Milestone{At: at, Server: origin.Name, Stage: lastLine})
	case evidence.MaybeStopping:
		saved.shutdownLines = appendRecent(saved.shutdownLines, Milestone{At: at, Server: origin.Name})
	case evidence.EtcdStopping:
		saved.etcdStops = appendRecent(saved.etcdStops, Milestone{At: at, Server: origin.Name})
	case evidence.CaptureEnded:
		if i := slices.IndexFunc(l.Logs, func(log Log) bool { return log.Name == origin.Name && !log.Etcd }); i >= 0 {
			l.Logs[i].SilentUntil = evidence.Latest(l.Logs[i].SilentUntil, at)
		}
	case evidence.Audited:
		saved.audits = append(saved.audits, Audit{origin.Name, f})
	case evidence.WebhookNamed:
		if saved.configurations == nil {
			saved.configurations = map[string]string{}
		}
		if len(saved.configurations) < maxInstalls {
			saved.configurations[f.Webhook] = f.Configuration
		}
	case evidence.Installed:
		l.addInstalled(f)
	case evidence.GroupUsed:
		l.useGroup(f)
		l.noteResource(f.Group, f.Resource)
	default:
		l.FoldLive(Witness{Origin: origin}, fact)
	}
}

func appendRecent(list []Milestone, m Milestone) []Milestone {
	if len(list) == 2*maxMilestones {
		list = slices.Delete(list, 0, maxMilestones)
	}
	return append(list, m)
}

func (l *Ledger) addInstalled(f evidence.Installed) {
	l.update(f.Kind, f.Name, func(i *Install) {
		if at := f.Time(); i.Audited.IsZero() || at.Before(i.Audited) {
			i.Audited, i.LastAudited, i.By, i.Hints = at, at, f.By, f.Hints
		} else if at.Sub(i.Audited) <= evidence.InstallBurst {
			i.LastAudited = evidence.Latest(i.LastAudited, at)
		}
		if i.Backend == "" {
			i.Backend = f.Backend
		}
	})
	if f.Resource != "" {
		l.noteResource(f.Name, f.Resource)
	}
}

func (l *Ledger) noteResource(group, resource string) {
	if !component.Telling(resource, group) {
		return
	}
	l.update(evidence.ItemAPIGroup, group, func(i *Install) {
		if i.Resource == "" || resource < i.Resource {
			i.Resource = resource
		}
	})
}

// SavedHistory is History for logs that have been read to their end, and so show how each process ended.
func (l *Ledger) SavedHistory() *History {
	h := l.History()
	l.saved.judgeEndings(h)
	h.dropShutdownErrors(l.Spans, l.saved.etcdStops)

	h.Damaged = l.saved.damaged
	h.Audits, h.Configurations = slices.Clone(l.saved.audits), maps.Clone(l.saved.configurations)
	for i := range h.Logs {
		if p := h.LastProcess(h.Logs[i].Name); p != nil && (!p.Ended().IsZero() || !p.Served()) {
			h.Logs[i].SilentUntil = time.Time{}
		}
		h.To = evidence.Latest(h.To, h.Logs[i].End())
	}
	onlyAudits := len(h.Processes) == 0
	for _, audit := range h.Audits {
		h.From, h.To = evidence.Earliest(h.From, audit.From), evidence.Latest(h.To, audit.Time())
		h.FirstBoot = h.FirstBoot || audit.FirstBoot
		if onlyAudits {
			h.Processes = append(h.Processes, Process{Name: audit.Name, Version: audit.Version, Since: audit.From, FirstBoot: audit.FirstBoot})
		}
	}
	return h
}
